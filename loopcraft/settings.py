"""Django's settings. User settings come from the environment: see docs/reference/deployment.md."""

from pathlib import Path

from django.http.request import split_domain_port

from loopcraft.base.environment import public_url, redis_url
from loopcraft.base.paths import home, secret_key
from loopcraft.database.settings import database_settings

_PACKAGE = Path(__file__).resolve().parent
# A wheel has templates and static files inside the package, and a checkout has them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

LOOPCRAFT_HOME = home()

DEBUG = False
SECRET_KEY = secret_key()
# The public URL, when LoopCraft is behind a proxy.
LOOPCRAFT_URL = public_url()
# `serve` sets this, and allows any host, when it listens on an address other than loopback.
LOOPCRAFT_IS_PUBLIC = bool(LOOPCRAFT_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if LOOPCRAFT_URL:
    ALLOWED_HOSTS.append(split_domain_port(LOOPCRAFT_URL.partition("://")[2])[0])
    CSRF_TRUSTED_ORIGINS = [LOOPCRAFT_URL]
    CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = LOOPCRAFT_URL.startswith("https:")
# Cookies ignore the port, so the default name would clash with other Django apps on localhost.
CSRF_COOKIE_NAME = "loopcraft_csrf"
SESSION_COOKIE_NAME = "loopcraft_session"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "canvas.errors.forbidden"
DATA_UPLOAD_MAX_MEMORY_SIZE = 20_000_000

INSTALLED_APPS = [
    *("django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"),
    "django.contrib.messages",
    "loopcraft.production",
    *("loopcraft.runs", "loopcraft.calibration", "loopcraft.experiments", "loopcraft.batches"),
    "canvas",
]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "canvas.middleware.browser_policies",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "canvas.access.middleware.AccessMiddleware",
    "canvas.access.middleware.restrict_model_paths",
    "django.middleware.csrf.CsrfViewMiddleware",
    "canvas.middleware.UserErrorMiddleware",
]
ROOT_URLCONF = "loopcraft.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": ["django.template.context_processors.request"],
            "builtins": ["django.templatetags.static", "canvas.templatetags.display"],
        },
    }
]
STATIC_URL = "/static/"
STATIC_ROOT = _ASSETS / "static"

DATABASES = {"default": database_settings()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SERIALIZATION_MODULES = {"jsonl": "loopcraft.database.dumps"}

# The class that supplies the items of each kind of batch. It is imported when it is first needed.
LOOPCRAFT_BATCH_KINDS = {
    "job": "loopcraft.calibration.work.JobWork",
    "alignment": "loopcraft.calibration.alignment.work.AlignmentWork",
    "workbench": "loopcraft.workbench.work.WorkbenchWork",
    "table": "loopcraft.batches.work.TableWork",
    "experiment": "loopcraft.experiments.work.ExperimentWork",
    "optimization": "loopcraft.experiments.optimizer.work.OptimizationWork",
}
# The function that tells the diagnoses which criteria an evaluator's examples meet.
LOOPCRAFT_KNOWN_TEXTS = "loopcraft.calibration.known_texts.criteria_met"

LOOPCRAFT_REDIS_URL = redis_url()
CHANNEL_LAYERS = {
    "default": {
        # channels_redis's other layer drops a socket that is idle for five seconds.
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [LOOPCRAFT_REDIS_URL], "prefix": "loopcraft"},
    }
    if LOOPCRAFT_REDIS_URL
    else {"BACKEND": "channels.layers.InMemoryChannelLayer"}
}

USE_I18N = False
TIME_ZONE = "UTC"
# `loopcraft.run` is called from other programs, so Django must not reconfigure their logging.
LOGGING_CONFIG = None

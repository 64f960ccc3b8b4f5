"""Django's settings. What a user can change comes from the environment: docs/settings.md."""

from pathlib import Path

from loopcraft.home import database_file, home, secret_key

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

LOOPCRAFT_HOME = home()

DEBUG = False
SECRET_KEY = secret_key()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
# Cookies ignore the port, so the default name would clash with other Django apps on localhost.
CSRF_COOKIE_NAME = "loopcraft_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "canvas.views.errors.forbidden"
DATA_UPLOAD_MAX_MEMORY_SIZE = 20_000_000

INSTALLED_APPS = ["loopcraft.runs", "loopcraft.lab", "canvas"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "canvas.middleware.browser_policies",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "canvas.middleware.PlainErrors",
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

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": database_file(),
        # A deferred transaction that turns to writing fails at once with “database is locked”.
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30},
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}

USE_I18N = False
TIME_ZONE = "UTC"
# `loopcraft.run` lives in other people's programs, whose logging is theirs.
LOGGING_CONFIG = None

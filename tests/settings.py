"""The product's settings, in a temporary workspace and with none of the developer's own models.

Under `tests.support.on_services`, the workspace is on PostgreSQL and Redis.
"""

import atexit
import os
import shutil
import tempfile

from tests.support.on_services import new_workspace

_THEIRS = ("LOOPCRAFT_", "OPENAI_", "ANTHROPIC_", "OTEL_", "DATABASE_URL", "REDIS_URL")
for name in list(os.environ):
    if name.startswith(_THEIRS) and name != "LOOPCRAFT_MODELS_DIR":
        del os.environ[name]
os.environ["LOOPCRAFT_HOME"] = tempfile.mkdtemp(prefix="loopcraft-tests-")
atexit.register(shutil.rmtree, os.environ["LOOPCRAFT_HOME"], ignore_errors=True)
os.environ |= new_workspace(is_migrated=False)

from loopcraft.settings import *  # noqa: E402, F403
from loopcraft.settings import DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# On SQLite a file, as in the product: runs write from several threads.
DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}

"""The product's settings, in a temporary workspace and with none of the developer's own models."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("LOOPCRAFT_", "OPENAI_", "ANTHROPIC_")) and name != "LOOPCRAFT_MODELS_DIR":
        del os.environ[name]
os.environ["LOOPCRAFT_HOME"] = tempfile.mkdtemp(prefix="loopcraft-tests-")
atexit.register(shutil.rmtree, os.environ["LOOPCRAFT_HOME"], ignore_errors=True)

from loopcraft.settings import *  # noqa: E402, F403
from loopcraft.settings import DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# A file, as in the product: runs write from several threads.
DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}

"""What takes a process seconds to import. None of it reads a workspace or a test's environment."""

import os
import sys
from importlib import import_module

_environment = dict(os.environ)
for _name in ("loopcraft.gateway.providers", "celery.app", "django.db.models", "uvicorn", "yaml"):
    import_module(_name)

# litellm stays, and each command sets it up for itself.
for _name in [name for name in sys.modules if name.partition(".")[0] in ("loopcraft", "judges")]:
    del sys.modules[_name]
os.environ.clear()
os.environ.update(_environment)

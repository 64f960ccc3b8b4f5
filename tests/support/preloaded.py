"""Preload slow imports in the fork server. None may read a workspace or a test's environment."""

import gc
import os
from importlib import import_module

from tests.support import template_variables

_environment = dict(os.environ)
for _name in (
    *("loopcraft.gateway.adapters.litellm", "loopcraft.gateway.client", "loopcraft.engine.decide"),
    *("loopcraft.engine.result", "loopcraft.spec.parsing", "loopcraft.tables", "loopcraft.cli"),
    *("celery.app", "celery.worker", "uvicorn", "channels.generic.websocket", "markdown_it"),
    *("django.db.migrations.executor", "django.db.backends.sqlite3.base", "django.shortcuts"),
    *("django.template.defaulttags", "django.core.management", "cryptography.fernet"),
    *("loopcraft.gateway.adapters.openai", "psycopg", "redis", "kombu.transport.redis"),
):
    import_module(_name)

template_variables.install()
os.environ.clear()
os.environ.update(_environment)
# Otherwise the first garbage collection in each forked process would copy all these pages.
gc.freeze()

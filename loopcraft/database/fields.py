"""Custom Django model fields, and the values that fit them on both databases."""

import json
from typing import Any

from django.db import models


class JSONText(models.JSONField):
    """A JSON field stored as text, because PostgreSQL's jsonb reorders keys and rejects NUL."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return json.dumps(value)


def storable_name(file_name: str) -> str:
    """Return a file's name as a name column takes it: valid Unicode, without NUL, and short."""
    return file_name.encode(errors="replace").decode().replace("\0", "")[:200]

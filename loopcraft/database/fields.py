import json
from typing import Any

from django.db import models


class JSONText(models.JSONField):
    """Stored as text: PostgreSQL's jsonb would reorder a map's keys, and refuse a NUL."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        return json.dumps(value)

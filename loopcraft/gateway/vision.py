"""Decide whether a model can be shown an image."""

import re

from loopcraft.gateway.model_table import listed_entry
from loopcraft.gateway.names import local_source

# litellm's table leaves `supports_vision` out of many hosts' entries for these families.
_FAMILIES_THAT_SEE = re.compile(
    r"vision|-vl\b|llava|pixtral|gemma-?[3-9]|llama-?4|gemini|gpt-(?:4o|4\.1|[5-9])|claude"
)


def cannot_see(model: str) -> bool:
    """Return whether a model, by its name in litellm's table, is known to read only text.

    A model that the table does not list may see, and its server is left to refuse the image.
    """
    if local_source(model):
        return True
    if (entry := listed_entry(model)) is None:
        return False
    return not entry.get("supports_vision", _FAMILIES_THAT_SEE.search(model.lower()))

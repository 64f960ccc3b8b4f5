"""Put images into a request, and bound the tokens that a provider bills for them."""

import base64
import re
from collections.abc import Iterable, Mapping
from math import ceil
from typing import Any

from loopcraft.files.images import ImageRef, images_in, media_type
from loopcraft.gateway.model_table import listed_entry

# The bytes of each image that a call may show, by its placeholder.
Images = Mapping[str, bytes]
Message = dict[str, Any]

# OpenAI's older models bill a base and up to eight tiles, at these rates. No other model bills
# as many tokens as GPT-4o mini.
_OPENAI_TILED, _GPT_4O_MINI = 85 + 8 * 170, 2833 + 8 * 5667
# Its newer ones bill 32-pixel patches, times a factor of up to this.
_OPENAI_PATCH_FACTOR = 2.46
# Gemini bills up to sixteen crops and an overview, at 258 tokens each. Gemini 3 bills less.
_GEMINI = 17 * 258
# Llama 3.2 bills this for any image, which is the highest flat rate among open models.
_OPEN_MODEL_MINIMUM = 6404
# For the tokens that mark an image's start and end.
_MARGIN = 100
_OPENAI = re.compile(r"(?:^|[/.:-])(?:gpt-[4-9]|o\d\b|chatgpt)")
_SHOWN_ABOVE, _SHOWN_BELOW = "(the image shown above)", "(the image in the user's message)"


def worst_image_tokens(messages: Iterable[Message], model: str) -> int:
    """Return an upper bound on the input tokens for the images in these messages.

    `model` is the name in litellm's table. A model that it does not list gets the highest bound.
    """
    images = {image for message in messages for image in images_in(message["content"])}
    return sum(_worst_tokens(image, model) + _MARGIN for image in images)


def _worst_tokens(image: ImageRef, model: str) -> int:
    def patches(side: int) -> int:
        return ceil(image.width / side) * ceil(image.height / side)

    # Any model may stand behind an alias, whatever the alias is called.
    if "gpt-4o-mini" in model or listed_entry(model) is None:
        return _GPT_4O_MINI
    # Leave out the provider or connection, whose name says nothing about the model.
    name = model.rpartition("/")[2]
    if _OPENAI.search(name):
        return max(_OPENAI_TILED, ceil(patches(32) * _OPENAI_PATCH_FACTOR))
    if "claude" in name:
        return max(patches(28), ceil(image.width * image.height / 750))
    if "gemini" in name:
        return _GEMINI
    # Pixtral has the smallest patches, and a token at the end of each row of them.
    return max(_OPEN_MODEL_MINIMUM, patches(16) + ceil(image.height / 16))


def attach_images(messages: list[Message], images: Images) -> list[Message]:
    """Replace each image's first placeholder with the image, as a part in OpenAI's format.

    Providers take images only from the user, so one that only the system prompt names is added to
    the first user message. The placeholder of any other image stays as text.
    """
    pattern = re.compile(f"({'|'.join(map(re.escape, images))})")
    found: dict[str, list[str]] = {"system": [], "user": []}
    for message in messages:
        found.get(message["role"], []).extend(pattern.findall(message["content"]))
    moved = "".join(name for name in dict.fromkeys(found["system"]) if name not in found["user"])
    unsent, attached = dict(images), []
    for message in messages:
        content = message["content"]
        if message["role"] == "system":
            content = pattern.sub(_SHOWN_BELOW, content)
        elif message["role"] == "user":
            content, moved = _to_parts(pattern.split(moved + content), unsent), ""
        attached.append(message | {"content": content})
    return attached


def _to_parts(pieces: list[str], unsent: dict[str, bytes]) -> str | list[dict[str, Any]]:
    """Return a message's content. `pieces` alternate between text and a placeholder."""
    parts: list[dict[str, Any]] = []
    text = pieces[0]
    for placeholder, after in zip(pieces[1::2], pieces[2::2], strict=True):
        if content := unsent.pop(placeholder, None):
            url = f"data:{media_type(content)};base64,{base64.b64encode(content).decode()}"
            parts += [*_text_part(text), {"type": "image_url", "image_url": {"url": url}}]
            text = after
        else:
            text += _SHOWN_ABOVE + after
    return [*parts, *_text_part(text)] if parts else text


def has_every_image(bodies: list[bytes], messages: list[Message]) -> bool:
    """Return whether each image that is attached to the messages is in one of the HTTP bodies."""
    parts = (part for m in messages if isinstance(m["content"], list) for part in m["content"])
    urls = (part["image_url"]["url"] for part in parts if part["type"] == "image_url")
    starts = (url.partition(",")[2][:40].encode() for url in urls)
    return all(any(start in body for body in bodies) for start in starts)


def _text_part(text: str) -> list[dict[str, Any]]:
    # Anthropic refuses a blank part.
    return [{"type": "text", "text": text}] if text.strip() else []

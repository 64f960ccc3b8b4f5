"""Maps a chat's messages to a loop's inputs, and to the earlier turns that go with them."""

from collections.abc import Container, Mapping, Sequence

from canvas.api.errors import ApiError
from canvas.chat.messages import Message
from judges.text.delimiters import Delimiters
from loopcraft.base.formatting import counted
from loopcraft.engine.conversation import SYSTEM_ROLES, Conversation, Turn, tagged
from loopcraft.spec.limits import MAX_INPUT_CHARACTERS
from loopcraft.spec.loop import Loop

SYSTEM, HISTORY = "system", "history"


def bind_messages(
    loop: Loop, messages: Sequence[Message], inputs: Mapping[str, object]
) -> tuple[dict[str, object], Conversation | None]:
    """Return the loop's inputs, and the messages that none of them takes. Raises ApiError."""
    earlier, last = _split_off_request([message.turn for message in messages])
    given = {**_images_for(loop, messages, inputs), **inputs}
    main = main_input(loop, given)
    if main is None and len(loop.inputs) > len(loop.image_inputs):
        raise ApiError(400, "UNSUPPORTED", "“inputs” leaves no input for the last message.")
    if main is None:
        return given, None
    values, unfilled = {main: last}, loop.inputs.keys() - {main, *given, *loop.image_inputs}
    if SYSTEM in unfilled and (system := [t.text for t in earlier if t.role in SYSTEM_ROLES]):
        values[SYSTEM] = "\n\n".join(system)
        earlier = [turn for turn in earlier if turn.role not in SYSTEM_ROLES]
    if HISTORY in unfilled:
        tags = Delimiters(message.turn.text for message in messages)
        values[HISTORY], earlier = "\n".join(tagged(earlier, tags)), []
    _check_length(earlier)
    return {**values, **given}, Conversation(main, tuple(earlier))


def _split_off_request(turns: list[Turn]) -> tuple[list[Turn], str]:
    """Return the earlier turns and the user's last message, which may also be one of them."""
    from_user = [turn for turn in turns if turn.role == "user"]
    # Some apps put further instructions after the user's message.
    last = max((n for n, turn in enumerate(turns) if turn.role not in SYSTEM_ROLES), default=0)
    if not from_user or turns[last].role not in ("user", "tool"):
        raise ApiError(400, "UNSUPPORTED", "The last message must be the user's.")
    if turns[last].role == "tool":
        # The user's request is still open, so it is asked again.
        return turns, from_user[-1].text
    return [*turns[:last], *turns[last + 1 :]], turns[last].text


def _check_length(turns: Sequence[Turn]) -> None:
    # The role and its tags count too, so that empty messages are limited as well.
    length = sum(len(turn.text) + 2 * len(turn.role) for turn in turns)
    if length > MAX_INPUT_CHARACTERS:
        raise ApiError(
            400,
            "TOO_LARGE",
            f"The earlier messages have {length:,} characters; the limit is "
            f"{MAX_INPUT_CHARACTERS:,}. Leave out the oldest.",
        )


def _images_for(
    loop: Loop, messages: Sequence[Message], inputs: Container[str]
) -> dict[str, object]:
    """Give the latest images, in order, to the image inputs that `inputs` leaves open.

    An app sends a chat's earlier images again with each turn, so those give way to newer ones.
    """
    by_message = [message.images() for message in messages]
    names = [name for name in loop.image_inputs if name not in inputs]
    if (most := max(map(len, by_message))) > len(names):
        takes = counted(len(names), "image")
        raise ApiError(400, "UNSUPPORTED", f"The loop takes {takes}; a message has {most}.")
    images = [image for of_message in by_message for image in of_message]
    return dict(zip(names, images[-len(names) :], strict=False))


def main_input(loop: Loop, given: Container[str]) -> str | None:
    """Return the name of the input that receives the last message, if there is one.

    This is the first input that is not in `given` and has no default, or else the first input.
    Trusted inputs are for the loop's owner, so one is chosen only if there is no other.
    """
    texts = [name for name in loop.inputs if name not in loop.image_inputs]
    candidates = [name for name in texts if not loop.inputs[name].trusted]
    candidates = [name for name in candidates if name not in (SYSTEM, HISTORY)] or texts
    required = [name for name in candidates if loop.inputs[name].default is None]
    return next((name for name in [*required, *candidates[:1]] if name not in given), None)

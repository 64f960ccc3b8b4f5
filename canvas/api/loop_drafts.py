"""The REST endpoint that drafts a loop from a description."""

from typing import Any

from django.http import HttpRequest
from ninja import Router
from pydantic import BaseModel, Field

from canvas.api.auth import EDITOR
from canvas.api.errors import ApiError
from canvas.api.schemas import Body
from loopcraft.engine.result import as_number
from loopcraft.errors import JudgeError
from loopcraft.sdk import draft_loop as drafting

router = Router(tags=["Loops"])


class LoopDescription(Body):
    description: str = Field(description="What the loop should write, and what makes it good.")
    model: str | None = Field(None, description="The model that drafts it, and then writes in it.")


class LoopDraft(BaseModel):
    text: str = Field(description="The loop file, in YAML.")
    document: dict[str, Any]
    model: str
    tokens: int
    cost_usd: float | None = Field(description="Null if the model has no known price.")


@router.post("/loops/draft", response=LoopDraft, auth=EDITOR, summary="Draft a loop")
def draft_loop(request: HttpRequest, body: LoopDescription) -> LoopDraft:
    """Have a model draft a loop. Nothing is stored: edit the draft, then create a loop from it.

    The call is limited by a new loop's budget, and by the monthly limit.
    """
    try:
        drafted = drafting.draft_loop(body.description, body.model)
    except JudgeError as error:
        raise ApiError(502, "NOT_DRAFTED", str(error)) from None
    return LoopDraft(
        text=drafted.text,
        document=drafted.loop.document(),
        model=drafted.model,
        tokens=drafted.spend.tokens,
        cost_usd=as_number(drafted.spend.cost_usd),
    )

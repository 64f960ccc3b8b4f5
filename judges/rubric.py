"""A rubric: criteria, and the score that a draft must reach."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator

from judges.checks import CHECKS, Check
from judges.criteria import Criterion, Question
from judges.fields import Amount, Fields, fault, suggest


def _of_its_kind(data: Any) -> Any:
    if not isinstance(data, Mapping):
        return data
    if "check" not in data:
        return Question.model_validate(data)
    if "ask" in data:
        raise fault("A criterion has “check” or “ask”, never both.", "Make it two criteria.")
    name = str(data["check"])
    if name not in CHECKS:
        raise fault(f"There is no check “{name}”.", suggest(name, CHECKS), "UNKNOWN_CHECK")
    return CHECKS[name].model_validate(data)


class Rubric(Fields):
    threshold: Annotated[Amount, Field(le=1)] = Decimal(1)
    criteria: tuple[Annotated[SerializeAsAny[Criterion], BeforeValidator(_of_its_kind)], ...]

    @field_validator("criteria")
    @classmethod
    def _can_be_scored(cls, criteria: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
        if not criteria:
            raise fault("The rubric has no criteria.", "Add a question or a check.", "EMPTY_RUBRIC")
        if not any(criterion.weight for criterion in criteria):
            raise fault("Every weight is 0, so there is no score.", "Give a criterion a weight.")
        return criteria

    @property
    def checks(self) -> list[Check]:
        return [criterion for criterion in self.criteria if isinstance(criterion, Check)]

    @property
    def questions(self) -> list[Question]:
        return [criterion for criterion in self.criteria if isinstance(criterion, Question)]

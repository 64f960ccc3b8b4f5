"""Checks that hold a figure between `min` and `max`, both inclusive."""

from decimal import Decimal
from typing import Annotated, ClassVar, Self

from pydantic import Field, PlainSerializer, model_validator

from judges.checks.base import Check
from judges.fields import fault, plain_number

Figure = Annotated[
    Decimal,
    Field(ge=-(10**18), le=10**18, decimal_places=18),
    PlainSerializer(plain_number, when_used="json"),
]


class Bounded(Check):
    needs_a_bound: ClassVar[bool] = True

    min: Figure | int | None = None
    max: Figure | int | None = None

    @model_validator(mode="after")
    def _bounds_can_be_met(self) -> Self:
        if self.needs_a_bound and not self.has_bounds:
            raise fault("This check has no bound.", "Set “min”, “max” or both.", "MISSING_VALUE")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise fault(
                f"Nothing is at least {self.min} and at most {self.max}.",
                "Lower “min” or raise “max”.",
            )
        return self

    @property
    def has_bounds(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def measures(self) -> object:
        """Equal for two checks that bound the same figure."""
        return self.model_dump(exclude={"id", "weight", "required", "min", "max"})

    def allows(self, figure: Decimal | int) -> bool:
        return (self.min is None or figure >= self.min) and (self.max is None or figure <= self.max)

    def bounds(self) -> str:
        least, most = (
            None if bound is None else plain_number(Decimal(bound))
            for bound in (self.min, self.max)
        )
        if least == most:
            return f"exactly {least}"
        if most is None:
            return f"at least {least}"
        return f"at most {most}" if least is None else f"from {least} to {most}"


class Range(Bounded):
    min: Figure | None = Field(None, title="At least")
    max: Figure | None = Field(None, title="At most")

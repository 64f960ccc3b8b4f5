"""Texts whose quality a person knows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from judges.fields import Fields, Text

# Worst first.
LABELS = ("bad", "borderline", "good")
MOST_WORKED = 10


@dataclass(frozen=True)
class Example:
    # Where it came from, for a person: “row 3”.
    name: str
    output: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    # One of LABELS, or none yet.
    label: str = ""
    # Whether it meets a criterion, for those that the person decided.
    criteria: Mapping[str, bool] = field(default_factory=dict)
    model_labelled: bool = False


class WorkedExample(Fields):
    """A person's verdict on another text, which the judge is shown."""

    output: Text
    inputs: dict[str, str] = Field(default_factory=dict)
    verdict: Literal["pass", "fail"]
    reason: str = ""

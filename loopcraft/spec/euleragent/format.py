"""The fields of an EulerAgent pattern that LoopCraft supports. Others are kept for warnings."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from judges.checks.base import Phrases
from judges.fields import Share, Text
from judges.llm.routing import Routes
from judges.text.filenames import FileName
from loopcraft.spec.conditions import ALWAYS
from loopcraft.spec.problems import Place


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        return {key: value for key, value in data.items() if value is not None}

    def unsupported_fields(self, place: Place = ()) -> Iterator[tuple[Place, list[str]]]:
        """Yield the place of each unsupported field, with the supported field names next to it."""
        fields = type(self).model_fields
        for key, value in (self.model_extra or {}).items():
            known = [field.alias or name for name, field in fields.items()]
            for inner in value if isinstance(value, dict) and value else [None]:
                yield ((*place, key, inner), []) if inner else ((*place, key), known)
        for name in fields:
            value = getattr(self, name)
            if isinstance(value, Part):
                yield from value.unsupported_fields((*place, name))
            for index, item in enumerate(value if isinstance(value, list) else ()):
                yield from item.unsupported_fields((*place, name, index))


class Defaults(Part):
    max_iterations: int | None = Field(None, ge=1, le=1000)
    max_total_tool_calls: int | None = Field(None, ge=0, le=100_000)
    pass_threshold: Share = Decimal("0.85")


class Runner(Part):
    mode: Literal["execute", "plan"] = "execute"
    exclude_tools: Phrases = ()
    force_tool: Text | None = None
    max_loops: int | None = Field(None, ge=1, le=100)


class Prompt(Part):
    system_append: str = ""


class Artifacts(Part):
    primary: FileName | None = None


class Judge(Part):
    reply: Literal["evaluator_v1"] = Field("evaluator_v1", alias="schema")
    route_values: Routes = ("finalize", "revise")


class Node(Part):
    id: Text
    kind: Literal["llm", "judge"]
    runner: Runner = Runner()
    prompt: Prompt = Prompt()
    artifacts: Artifacts = Artifacts()
    judge: Judge = Judge()


class Edge(Part):
    source: str = Field(alias="from")
    to: str
    when: str = ALWAYS


class Finalize(Part):
    artifact: FileName | None = None


class Pattern(Part):
    id: Text
    version: str = ""
    category: str = ""
    description: str = ""
    defaults: Defaults = Defaults()
    nodes: list[Node]
    edges: list[Edge] = []
    finalize: Finalize = Finalize()

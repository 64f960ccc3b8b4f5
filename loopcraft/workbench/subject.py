"""Read the evaluator under test from a loop document that may be unfinished."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from judges.examples import Example
from judges.llm.holistic import OVERALL
from judges.rubric.criteria import Criterion
from judges.rubric.references import Edition
from judges.rubric.rubric import read_criterion
from judges.rubric.sources import Grounds
from loopcraft.calibration.plans import build_setup
from loopcraft.engine.events import RunQueued
from loopcraft.engine.nodes.judge_material import grounds_for, sources_for
from loopcraft.errors import UsageError
from loopcraft.runs.config.references import read_reference
from loopcraft.spec.loop import Loop
from loopcraft.spec.source import Source
from loopcraft.spec.validation.schema import read_schema
from loopcraft.workbench.bases import verdict_bases


@dataclass(frozen=True)
class Subject:
    """An evaluator as it is being edited. An unfinished criterion does not hold up the others."""

    loop_id: int
    node: str
    document: dict[str, Any]

    @property
    def is_holistic(self) -> bool:
        return "holistic" in self.document["nodes"][self.node]

    @property
    def _written(self) -> list[dict[str, Any]]:
        return list(self.document["nodes"][self.node].get("rubric", {}).get("criteria", ()))

    @cached_property
    def criteria(self) -> list[Criterion | None]:
        """Return the criteria in order, with None for one that is invalid or repeats an id."""
        criteria: list[Criterion | None] = []
        for written in self._written:
            is_repeated = any(other and other.id == written.get("id") for other in criteria)
            try:
                criteria.append(None if is_repeated else read_criterion(written))
            except ValueError:
                criteria.append(None)
        return criteria

    @property
    def ids(self) -> list[str | None]:
        """Return the id of each row of the grid."""
        return [OVERALL] if self.is_holistic else [c.id if c else None for c in self.criteria]

    @cached_property
    def source(self) -> Source:
        """Return the document without the unfinished criteria."""
        pairs = zip(self._written, self.criteria, strict=True)
        return Source(self.with_criteria([written for written, valid in pairs if valid]))

    @cached_property
    def loop(self) -> Loop | None:
        return read_schema(self.source.data)[0]

    @cached_property
    def setup(self) -> RunQueued | None:
        """Return the first event of a run that judges a text, or None if there can be none yet."""
        with suppress(UsageError):
            return build_setup(self.loop, self.node, None) if self.loop else None
        return None

    @cached_property
    def bases(self) -> dict[str, str]:
        if not (self.loop and self.setup):
            return {}
        node = self.loop.evaluators[self.node]
        editions = [Edition.of(path, text) for path, text in self._references.items()]
        return verdict_bases(self.node, node, self.setup, editions)

    @cached_property
    def _references(self) -> dict[str, str]:
        references = self.loop.evaluators[self.node].references if self.loop and self.setup else ()
        return {r.path: read_reference(r.path, None) for r in references}

    def grounds(self, example: Example) -> Grounds:
        """Return the references and passages that the checks may read for this text."""
        if not self.loop:
            return Grounds()
        sources = sources_for(self.loop.evaluators[self.node], example.passages)
        return grounds_for(self.loop, self._references, sources)

    def with_criteria(self, criteria: list[dict[str, Any]]) -> dict[str, Any]:
        """Return the document with these criteria in place of the evaluator's own."""
        if self.is_holistic:
            return self.document
        node = self.document["nodes"][self.node]
        node = node | {"rubric": node["rubric"] | {"criteria": criteria}}
        return self.document | {"nodes": self.document["nodes"] | {self.node: node}}

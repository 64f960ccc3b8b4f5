"""An experiment's design: all that is fixed at its start, so that any process runs it alike."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from judges.rubric.sources import Sources
from loopcraft.engine.calibration_status import Standing
from loopcraft.engine.events import InBatch, RunQueued, Trial
from loopcraft.gateway.prices import Price
from loopcraft.spec.loop import Loop, stored_loop

SINGLE_PASS, LOOP, BEST_OF_N, RIVAL = "single_pass", "loop", "best_of_n", "rival"


@dataclass(frozen=True)
class Case:
    """The contents of one dataset row."""

    inputs: dict[str, str]
    extra_criteria: list[dict[str, Any]] = field(default_factory=list)
    expected: str = ""

    @property
    def why_unscorable(self) -> str | None:
        """Return why the expected answer cannot be scored, or None if it can or there is none."""
        if not self.expected:
            return None
        # Imported here, because compiling its patterns would slow every start.
        from judges.checks.answers import why_unscorable

        return why_unscorable(self.expected)


class Arm(BaseModel):
    """One of the configurations that an experiment runs on every row."""

    # Written for the middle of a sentence, such as "the loop".
    title: str
    # The template for each run's first event. `setup_for` adds the row.
    setup: RunQueued
    # The evaluator that a row's `extra_criteria` are added to.
    node: str | None = None
    # If true, the evaluator only checks that the text contains the row's expected answer.
    by_expected: bool = False
    calibration: dict[str, Standing] = {}

    @property
    def loop(self) -> Loop:
        assert self.setup.experiment
        return stored_loop(self.setup.experiment.document)

    @property
    def writer_models(self) -> list[str]:
        return list(dict.fromkeys(self.setup.models[node] for node in self.loop.generators))

    def inputs_for(self, case: Case) -> dict[str, str]:
        given = case.inputs | self.setup.inputs
        return {
            name: given.get(name, spec.default or "") for name, spec in self.loop.inputs.items()
        }

    def setup_for(
        self, case: Case, batch: int = 0, text: str = "", passages: Sources | None = None
    ) -> RunQueued:
        """Build the first event of this arm's run on one row.

        For the held-out arm, `text` is the text to judge, and `passages` its sources.
        """
        experiment, trial = self.setup.experiment, self.setup.trial
        assert experiment
        if self.node and (case.extra_criteria or self.by_expected):
            document = json.loads(experiment.document)
            if self.by_expected:
                document["nodes"][self.node]["rubric"]["criteria"][0]["text"] = case.expected
            else:
                document = with_criteria(document, self.node, case.extra_criteria)
            experiment = replace(experiment, document=json.dumps(document))
        changes = {
            "inputs": self.inputs_for(case),
            "experiment": experiment,
            "batch": InBatch(batch, self.loop.settings),
            "sends_webhooks": False,
            "trial": trial and Trial(trial.node, text, passages=dict(passages or {})),
        }
        return self.setup.model_copy(update=changes)


class Design(BaseModel):
    # The arms that are run. `single_pass` is not among them: it is derived from `loop`'s runs.
    arms: dict[str, Arm]
    held_out: Arm | None = None
    # How many rows the held-out evaluator can score.
    held_out_rows: int = 0
    # The numbers of the dataset rows to run, or None to run them in order from the first.
    rows: list[int] | None = None
    # The ids of the most common per-row criteria, and how many rows have each.
    extra_criteria: dict[str, int] = {}
    # True if a loop may withhold drafts. Its texts then appear only in traces, which check access.
    is_guarded: bool = False
    notices: list[str] = []

    @property
    def rivals(self) -> list[str]:
        """Return the names of the arms that run another version or model."""
        return [name for name in self.arms if name.startswith(RIVAL)]

    @property
    def all_arms(self) -> list[Arm]:
        return [*self.arms.values(), *filter(None, [self.held_out])]

    @property
    def prices(self) -> dict[str, Price | None]:
        return {model: price for arm in self.all_arms for model, price in arm.setup.prices.items()}

    @property
    def models(self) -> list[str]:
        return list(self.prices)


def with_criteria(
    document: Mapping[str, Any], node: str, criteria: list[dict[str, Any]]
) -> dict[str, Any]:
    """Return a copy of a loop document with criteria appended to one evaluator's rubric."""
    old = document["nodes"][node]
    rubric = old["rubric"] | {"criteria": [*old["rubric"]["criteria"], *criteria]}
    return with_keys(document, node, rubric=rubric)


def with_keys(document: Mapping[str, Any], node: str, **keys: object) -> dict[str, Any]:
    """Return a copy of a loop document with the given keys set on one node."""
    return {**document, "nodes": document["nodes"] | {node: document["nodes"][node] | keys}}


def with_settings(document: Mapping[str, Any], settings: Mapping[str, object]) -> dict[str, Any]:
    return {**document, "settings": {**document.get("settings", {}), **settings}}

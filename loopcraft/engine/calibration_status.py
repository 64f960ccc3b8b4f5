"""Decide whether a calibration is current. It is while nothing it depended on has changed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal

from loopcraft.spec.loop import Loop

# A hash of everything that a calibration depends on, keyed by the name shown to the user.
Basis = dict[str, str]

_MAX_CHANGES_SHOWN = 4
# Evaluator fields left out of the settings hash: they have their own hash, or affect no verdict.
_EXCLUDED_FROM_SETTINGS: dict[str, Any] = {
    "model": True,
    "max_rounds": True,
    "method": True,
    "escalate": {"model"},
    "panel": {"models"},
    "rubric": {"criteria", "references", "rules"},
    "holistic": True,
}


@dataclass(frozen=True)
class Standing:
    """An evaluator's calibration status. The class name is part of the REST API's schema."""

    state: Literal["calibrated", "stale", "failed", "never"] = "never"
    # For a stale calibration, what has changed since it ran.
    changes: list[str] = field(default_factory=list)
    # The id of the calibration job that this status is based on.
    job: int | None = None

    @property
    def title(self) -> str:
        return TITLES[self.state]

    @property
    def sentence(self) -> str:
        if self.state != "stale":
            return _SENTENCES[self.state]
        named = ", ".join(self.changes[:_MAX_CHANGES_SHOWN])
        if (more := len(self.changes) - _MAX_CHANGES_SHOWN) > 0:
            named += f" and {more} more"
        return f"Changed since its last calibration: {named}."


TITLES = {
    "calibrated": "Calibrated",
    "stale": "Calibration stale",
    "failed": "Calibration failed",
    "never": "Never calibrated",
}
_SENTENCES = {
    "calibrated": "It agreed with the labelled examples, and has not changed since.",
    "failed": "It disagreed with the labelled examples in its last calibration.",
    "never": "Its verdicts have not been compared with labelled examples.",
}


@dataclass(frozen=True)
class Calibrated:
    job: int
    basis: Basis
    passed: bool


def basis_of(
    loop: Loop,
    name: str,
    models: Mapping[str, Sequence[str]],
    references: Mapping[str, str | None],
    second_judge: str | None = None,
    *,
    by_probability: bool = False,
) -> Basis:
    """Hash everything that the calibration of the evaluator `name` depends on.

    `models` maps each node to its models, and `references` maps each of this evaluator's reference
    paths to its text. `second_judge` is the model that the evaluator escalates to.
    """
    node = loop.evaluators[name]
    upstream = loop.graph.leading_to([name])
    generators = {key: generator for key, generator in loop.generators.items() if key in upstream}
    criteria = node.rubric.criteria if node.rubric else ()
    settings = node.model_dump(mode="json", exclude_defaults=True, exclude=_EXCLUDED_FROM_SETTINGS)
    parts: dict[str, object] = {
        **{
            f"the criterion “{c.id}”": c.model_dump(mode="json", exclude_defaults=True)
            for c in criteria
        },
        **{f"the reference “{path}”": text for path, text in references.items()},
        **{
            f"the retriever “{key}”": retriever.model_dump(mode="json", exclude_defaults=True)
            for key, retriever in loop.retrievers.items()
            if key in node.sources
        },
        "the judge's model": models.get(name),
        "the judge's settings": {key: value for key, value in settings.items() if value != {}},
        "the writer's model": [g.agent or models[key] for key, g in generators.items()],
        "the generator's prompt": [
            (generator.system, generator.prompt) for generator in generators.values()
        ],
    }
    # Left out when unused, so that a calibration from before they existed stays current.
    if by_probability:
        parts["the judge's method"] = "probability"
    if second_judge:
        parts["the second judge's model"] = second_judge
    if node.holistic:
        instructions = node.holistic.model_dump(
            mode="json", exclude_defaults=True, exclude={"references"}
        )
        parts["the judge's instructions"] = instructions
    return {key: sha256(json.dumps(part).encode()).hexdigest() for key, part in parts.items()}


def calibration_status(now: Basis, newest_first: Sequence[Calibrated]) -> Standing:
    """Return the calibration status of an evaluator whose basis is `now`.

    Any past calibration with the same basis counts, so undoing a change restores the earlier
    status.
    """
    if matching := next((past for past in newest_first if past.basis == now), None):
        return Standing("calibrated" if matching.passed else "failed", job=matching.job)
    if not newest_first:
        return Standing()
    latest = newest_first[0]
    changes = [key for key in now | latest.basis if now.get(key) != latest.basis.get(key)]
    return Standing("stale", changes, latest.job)

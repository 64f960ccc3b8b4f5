"""Name the examples that come from runs. The name is an example's only record of its run."""

import re
from dataclasses import replace

from judges.examples import Example

# The first group of each is the run's id.
DRAFT_NAME = re.compile(r"run (\w+), round \d+")
QUEUED_NAME = re.compile(r"(?:a correction of )?the text of run (\w+), round \d+")


def draft_name(run_id: str, round_number: int) -> str:
    return f"run {run_id}, round {round_number}"


def as_queued(draft: Example) -> Example:
    """Rename a run's draft to show that it is queued by sampling or feedback, not by an editor."""
    return replace(draft, name=f"the text of {draft.name}")


def as_corrected(queued: Example, output: str) -> Example:
    return replace(queued, name=f"a correction of {queued.name}", output=output)


def is_from_a_run(example: Example) -> bool:
    return bool(DRAFT_NAME.fullmatch(example.name) or QUEUED_NAME.fullmatch(example.name))

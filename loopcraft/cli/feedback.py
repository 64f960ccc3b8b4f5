from pathlib import Path

import click

from loopcraft.base.environment import local_person
from loopcraft.cli.inputs import read_edit
from loopcraft.cli.output.terminal import print_text
from loopcraft.workspace import open_workspace


@click.command("feedback")
@click.argument("run")
@click.argument("label")
@click.option("--comment", default="", help="What is right or wrong with it.")
@click.option(
    "--edit", type=click.Path(path_type=Path), help="A file with the text as it should be."
)
def command(run: str, label: str, comment: str, edit: Path | None) -> None:
    """Call a run's output good, borderline or bad, and send it to the labelling queue."""
    open_workspace()
    from loopcraft.production.feedback import describe_outcome, give_feedback
    from loopcraft.runs.queries.history import find_run

    output = read_edit(edit) if edit else None
    feedback = give_feedback(find_run(run), local_person(), label, comment, output)
    print_text(f"Recorded as {feedback.label}. {describe_outcome(feedback)}")

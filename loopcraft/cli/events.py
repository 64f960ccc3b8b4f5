import click

from loopcraft.cli.terminal import print_json


@click.command("events")
@click.argument("run")
def command(run: str) -> None:
    """Print a run's events as JSON Lines."""
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.runs.history import events_after, find_run

    for row in events_after(find_run(run).id):
        details = row.event.model_dump(mode="json")
        print_json({"ts": row.ts.isoformat(), "seq": row.seq, "event": row.name, **details})

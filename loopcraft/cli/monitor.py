import click

from loopcraft.base.money import dollars
from loopcraft.cli.output.terminal import json_option, print_json, print_text
from loopcraft.cli.stored_loops import find_stored_loop


@click.command("monitor")
@click.argument("loop")
@click.option(
    "--min-pass-percent",
    metavar="PERCENT|none",
    help="Alert if production's pass rate is below this.",
)
@click.option(
    "--max-spend",
    "max_spend_usd",
    metavar="DOLLARS|none",
    help="Alert if production spends more than this.",
)
@click.option("--window", "window_hours", metavar="HOURS", help="The time that both limits cover.")
@click.option("--min-runs", metavar="N", help="The fewest runs that a pass rate is judged by.")
@click.option(
    "--sample-percent",
    metavar="PERCENT",
    help="The share of production runs that go to the labelling queue.",
)
@json_option
def command(loop: str, as_json: bool, **typed: str | None) -> None:
    """Show or set a loop's alert limits and sampling rate, and list its alerts."""
    stored = find_stored_loop(loop)
    from loopcraft.production.alerts import describe_monitor
    from loopcraft.production.monitor import change_settings, read_typed

    changes = {name: read_typed(name, text) for name, text in typed.items() if text is not None}
    if changes:
        change_settings(stored.pk, changes)
    now = describe_monitor(stored.pk)
    if as_json:
        print_json(now)
        return
    lowest = "none" if now["min_pass_percent"] is None else f"{now['min_pass_percent']:g}%"
    highest = "none" if now["max_spend_usd"] is None else dollars(now["max_spend_usd"])
    lines = [
        f"Lowest pass rate: {lowest}",
        f"Fewest runs: {now['min_runs']:,}",
        f"Highest spend: {highest}",
        f"Window: {now['window_hours']} h",
        f"Share to sample: {now['sample_percent']:g}%",
        *(f"Alert: {message}" for message in now["alerts"]),
    ]
    print_text("\n".join(lines))

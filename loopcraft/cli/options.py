"""Options shared by the commands for batches, calibrations, experiments and optimizations."""

from collections.abc import Callable
from typing import Any

import click

number_argument = click.argument("number", type=click.IntRange(1))


def budget_options(command: Callable[..., Any]) -> Callable[..., Any]:
    dollars = click.option(
        "--budget", metavar="DOLLARS", help="The dollar budget for all calls together."
    )
    tokens = click.option(
        "--max-tokens", metavar="N", help="The token budget for all calls together."
    )
    return dollars(tokens(command))


def parse_budgets(budget: str | None, max_tokens: str | None) -> dict[str, object]:
    budgets = {"budget_usd": budget, "max_tokens": max_tokens}
    return {key: value for key, value in budgets.items() if value is not None}


def encoding_option(table: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--encoding", metavar="NAME", default="", help=f"The encoding of {table}, if not Unicode."
    )

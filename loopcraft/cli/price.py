from decimal import Decimal, InvalidOperation

import click

from loopcraft.cli.terminal import print_text
from loopcraft.money import dollars

MOST = 1_000_000


def _dollars(text: str) -> Decimal:
    try:
        if 0 <= (amount := Decimal(text.removeprefix("$"))) <= MOST:
            return amount
    except InvalidOperation:
        pass
    raise click.BadParameter(f"“{text}” is not a number of dollars from 0 to {MOST:,}, as 2.50 is.")


def _model(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise click.BadParameter("Name a model as a loop does, such as openai/gpt-4o.")
    return text.strip()


@click.command("price")
@click.argument("model", type=_model)
@click.argument("reading", metavar="IN", type=_dollars)
@click.argument("writing", metavar="OUT", type=_dollars)
@click.option("--cached", type=_dollars, metavar="PRICE", help="For cached input. Default: IN.")
def command(model: str, reading: Decimal, writing: Decimal, cached: Decimal | None) -> None:
    """Set a model's price, in dollars per million input and output tokens."""
    from loopcraft.workspace import open_workspace

    open_workspace()
    from loopcraft.gateway.calls import Usage
    from loopcraft.gateway.names import resolve_model
    from loopcraft.gateway.prices import Price, Rates
    from loopcraft.runs.prices import set_price

    model, rates = resolve_model(model, judge=False), Rates(reading, writing, cached)
    set_price(model, rates)
    sample = Price((rates,)).cost(Usage(1000, 500))
    print_text(
        f"{model} costs ${reading:f} in and ${writing:f} out, per million tokens. "
        f"A call that reads 1,000 tokens and writes 500 costs {dollars(sample)}."
    )

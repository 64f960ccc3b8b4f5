"""A model's price in this workspace: the one that a user set, else the listed one."""

from loopcraft.gateway.prices import Price, Rates, listed_price
from loopcraft.money import NANO, from_nanos, to_nanos
from loopcraft.runs import models
from loopcraft.runs.writing import writing


def price_of(model: str) -> Price | None:
    row = models.Price.objects.filter(model=model).first()
    if row is None:
        return listed_price(model)
    rates = Rates(row.input_nanos * NANO, row.output_nanos * NANO, from_nanos(row.cached_nanos))
    return Price((rates,))


def set_price(model: str, rates: Rates) -> None:
    nanos = {
        "input_nanos": to_nanos(rates.input),
        "output_nanos": to_nanos(rates.output),
        "cached_nanos": to_nanos(rates.cached),
    }
    with writing():
        models.Price.objects.update_or_create(model=model, defaults=nanos)

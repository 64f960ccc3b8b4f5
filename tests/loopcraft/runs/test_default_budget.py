"""The budget that a loop gets from a template."""

from decimal import Decimal

from loopcraft import gallery
from loopcraft.gateway.prices import Rates
from loopcraft.runs.config.default_budget import fitted_settings
from loopcraft.runs.config.workspace_models import set_price
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate
from tests.support.loops import loop, reviewed

QUESTIONS = [{"id": f"q{number}", "ask": f"Does it make point {number}?"} for number in range(5)]


def fitted_budget(**keys):
    document = reviewed(loop(*QUESTIONS, budget_usd="0.01"), **keys)
    return Decimal(str(fitted_settings(validate(Source(document)))["budget_usd"]))


def test_the_budget_covers_probability_calls_and_the_second_judge(models, priced):
    set_price("openai/second", Rates(Decimal(1000), Decimal(0)))
    plain = fitted_budget()
    # Each call's prompt is taken to be 4,000 tokens, and the budget is for four rounds.
    assert fitted_budget(method="probability") - plain >= Decimal("0.04") * len(QUESTIONS) * 4
    assert fitted_budget(escalate={"model": "openai/second"}) - plain == 4 * 4


def test_every_template_gets_a_budget(models, transactional_db):
    for name in gallery.NAMES:
        assert fitted_settings(gallery.template(name).loop)["max_tokens"] > 0, name

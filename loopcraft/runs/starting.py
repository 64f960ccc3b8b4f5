"""From a valid loop and its inputs to a queued run."""

from collections.abc import Mapping

from loopcraft.engine.events import RunQueued
from loopcraft.gateway.names import resolve_model
from loopcraft.runs import statements
from loopcraft.runs.journal import event_row
from loopcraft.runs.models import Event, LoopVersion, Run
from loopcraft.runs.prices import price_of
from loopcraft.runs.writing import writing
from loopcraft.spec.loop import Evaluator, Loop


def run_setup(loop: Loop, inputs: Mapping[str, str]) -> RunQueued:
    models = {
        name: resolve_model(node.model, judge=isinstance(node, Evaluator))
        for name, node in loop.nodes.items()
        if node.asks_a_model
    }
    prices = {model: price_of(model) for model in models.values()}
    return RunQueued(inputs=dict(inputs), models=models, prices=prices)


def create_run(version: LoopVersion, setup: RunQueued) -> Run:
    with writing():
        run = Run.objects.create(version=version, last_seq=1)
        statements.insert(Event, [event_row(run.id, 1, setup)])
    return run

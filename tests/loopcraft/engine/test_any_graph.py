"""Any valid graph ends within its worst-case estimate and makes only approved writes.

The engine is pure, so thousands of steps run here with no database and no server.
"""

import json
import random
from collections import Counter
from decimal import Decimal

from loopcraft import InvalidLoopError
from loopcraft.engine import events
from loopcraft.engine.budget import settlement
from loopcraft.engine.decide import next_step
from loopcraft.engine.effects import UseTool
from loopcraft.engine.retries import Calls
from loopcraft.engine.state import apply, initial_state
from loopcraft.engine.visit_costs import BYTES_PER_TOKEN
from loopcraft.engine.worst_case import worst_case
from loopcraft.gateway.calls import Failure, Reply, ToolCall
from loopcraft.gateway.prices import Price, Rates
from loopcraft.spec.loop import Loop
from loopcraft.spec.source import Source
from loopcraft.spec.validation import validate
from loopcraft.tools.tool import Tool
from tests.support.loops import action, approval, checker, editor, graph, router, writer
from tests.support.model_server import opinion, verdicts
from tests.support.problems import codes_in

MAX_OUTPUT_TOKENS = 20
ROUTES = ["a", "b", "c"]
TOOL = Tool("look", "Looks.", {}, only_reads=True, max_bytes=100)
WRITE = Tool("write", "Writes.", {}, only_reads=False, max_bytes=100)
CONDITIONS = {
    "checker": ["passed", "failed", "unsure", "failed and round >= 2", "judge.score < 0.5"],
    "editor": [*(f"judge.route == {route}" for route in ROUTES), "not passed or round == 1"],
    "router": [f"route == {route}" for route in ROUTES],
    "approval": ["approved", "rejected", "rejected and round >= 2"],
    "action": [],
}


def random_graph(rng):
    def maybe(**keys):
        return {key: value for key, value in keys.items() if rng.random() < 0.3}

    names = [f"n{n}" for n in range(rng.randint(2, 7))]
    nodes, edges, kind = {}, [], None
    for number, name in enumerate(names):
        kinds = ["writer", "writer", *CONDITIONS] if number else ["writer", "router"]
        kind = rng.choice(["action", *kinds[-3:]] if kind == "approval" else kinds)
        prompt = f"{{{{ nodes.{rng.choice(names)}.output }}}} {{{{ run.artifacts }}}}"
        stages = maybe(plan=True, artifact=name, tools={"allow": ["*"], "max_steps": 2})
        stages |= maybe(drafts=2) if rng.random() < 0.5 else maybe(output_schema={"type": "string"})
        nodes[name] = {"max_output_tokens": MAX_OUTPUT_TOKENS} | {
            "writer": writer(prompt, **stages),
            "checker": checker(**maybe(max_rounds=2, panel={"samples": 2})),
            "editor": editor(*ROUTES, **maybe(max_rounds=1)),
            "router": router(*rng.choice([ROUTES, []])),
            "approval": approval(),
            "action": action("write", text="{{ nodes.n0.output }}"),
        }[kind]
        if kind in ("approval", "action"):
            del nodes[name]["max_output_tokens"]
        whens = [*CONDITIONS.get(kind, ()), "inputs.x == 1"]
        for when in rng.sample(whens, rng.randint(0, min(len(whens), 3))):
            edges.append(f"{name} {rng.choice([*names, *names, 'finish', 'block'])} {when}")
        condition = " approved" if kind == "approval" else ""
        edges.append(f"{name} {[*names, 'finish'][number + 1]}{condition}")
    limits = {"max_rounds": rng.choice([None, 1, 3, 3]), "retries": 1, **maybe(max_tool_calls=3)}
    return graph(nodes, *edges, inputs="x", **limits)


def reply_to(request, node, rng, is_flaky):
    """Return a random reply. It has no usage, so each call is charged its full reservation."""
    if is_flaky and rng.random() < 0.3:
        cut_off = Reply("", True, None)
        return rng.choice([Reply("?", False, None), cut_off, Failure("transient", "down", True)])
    if request.tools and request.tool_choice != "none" and rng.random() < 0.8:
        return Reply(
            "",
            False,
            None,
            (ToolCall("1", rng.choice(["look", "look", "write"]), "{}"),) * rng.randint(1, 3),
        )
    if node.kind == "generator":
        text = json.dumps(str(rng.random()).ljust(MAX_OUTPUT_TOKENS * BYTES_PER_TOKEN - 2))
    elif node.choices:
        text = opinion(rng.choice(ROUTES), rng.random(), "More")
    else:
        text = verdicts(good=rng.choice(["pass", "fail", "fail", "unsure"]))
    return Reply(text, False, None)


def run_to_completion(loop, state, rng, is_flaky):
    """Execute the run, and return its final state and the number of writes by action nodes.

    Approved calls are tracked here, independently of the engine's own record of them.
    """
    price, allowed, writes = state.setup.prices["m"], [], 0
    for _ in range(5000):
        if asked := state.request:
            approved = rng.random() < 0.6
            calls = asked.deeds if approved else ()
            allowed = [(state.draft, call.node, call.arguments) for call in calls]
            state = apply(
                state, events.Decided(approved=approved, person="a", digest="", deeds=calls)
            )
        step = next_step(loop, state)
        if isinstance(step, Calls):
            ask = step.asks[0]
            started = events.CallStarted(call=0, model="m", reserved=ask.reserved, part=ask.part)
            answer = reply_to(ask.request, loop.nodes[state.node], rng, is_flaky)
            step = [started, settlement(started, price, answer)]
        elif isinstance(step, UseTool):
            if step.tool == WRITE:
                allowed.remove((state.draft, state.node, step.arguments))
                writes += state.node not in loop.generators
            name = step.tool.name
            result = events.ToolCompleted(tool=name, outcome="done", text="x" * TOOL.max_bytes)
            step = [events.ToolStarted(tool=name, arguments={}), result]
        for event in step:
            state = apply(state, event)
        if state.ended:
            return state, writes
    raise AssertionError("the run did not end")


def setup_of(loop, rng):
    return events.RunQueued(
        inputs={"x": rng.choice("12")},
        models=dict.fromkeys(loop.nodes, "m"),
        panels={name: ("m",) * node.panel.samples for name, node in loop.evaluators.items()},
        prices={"m": Price((Rates(Decimal(1), Decimal(3)),))},
        tools={"look": TOOL, "write": WRITE},
    )


def test_any_valid_graph_ends_within_its_worst_case_and_acts_only_as_approved():
    seen = Counter()
    for seed in range(1500):
        rng = random.Random(seed)
        try:
            loop = validate(Source(random_graph(rng)))
        except InvalidLoopError as error:
            seen.update({problem.code for problem in error.problems})
            continue
        setup = setup_of(loop, rng)
        worst = worst_case(loop, initial_state(setup))
        for is_flaky, bound in ((False, worst.planned), (True, worst.with_retries)):
            end, writes = run_to_completion(loop, initial_state(setup), rng, is_flaky)
            assert len(end.rounds) <= worst.rounds, seed
            assert end.spend.calls <= bound.calls, seed
            assert end.spend.tokens <= bound.tokens and end.spend.cost_usd <= bound.cost_usd, seed
            assert all(end.visits.get(node, 0) <= cap for node, cap in loop.caps.items()), seed
            assert end.tool_calls - writes <= (loop.settings.max_tool_calls or end.tool_calls), seed
            assert is_flaky or end.status != "error", (seed, end.reason)
            seen.update(
                [
                    end.status,
                    *["acted"] * writes,
                    *["reached the worst case"] * (end.spend.calls == bound.calls > 4),
                ]
            )
    expected = (
        "UNBOUNDED_CYCLE",
        "UNGATED_ACTION",
        "acted",
        "passed",
        "capped",
        "blocked",
        "error",
        "reached the worst case",
    )
    assert all(seen[kind] >= 5 for kind in expected), seen


def test_the_engine_refuses_an_unapproved_action_even_if_validation_is_skipped():
    refused = 0
    for seed in range(600):
        rng = random.Random(seed)
        if set(codes_in(document := random_graph(rng))) == {"UNGATED_ACTION"}:
            loop = Loop.model_validate(document)
            end, _ = run_to_completion(
                loop, initial_state(setup_of(loop, rng)), rng, is_flaky=False
            )
            refused += "UNGATED_ACTION" in end.reason
    assert refused >= 10

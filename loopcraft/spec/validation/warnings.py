"""What is allowed in a loop, but is probably not what its author meant."""

from loopcraft.spec.loop import Loop
from loopcraft.spec.problems import Problem


def warnings_of(loop: Loop) -> list[Problem]:
    return [
        Problem(
            "SHADOWED_EDGE",
            "This edge is never taken: earlier ones take all its cases.",
            "Move it up, or remove it. An unsure round also counts as failed.",
            ("edges", index),
        )
        for index in loop.graph.shadowed
    ]

"""Compare ways of asking for a revision, on the local model: python -m benchmarks.feedback DRAFTS

Each way gets the same draft, which meets some of its rules and breaks others, and one rewrite. The
prompts are generated here from rules like IFEval's, so that its own play no part in the choice.
"""

import random
import sys
from collections.abc import Iterator

from benchmarks.ifeval import Json, criteria_for
from benchmarks.results import Record, Results
from judges.llm.prompt import Message
from judges.rubric.feedback import REWRITE, feedback, with_original_request
from judges.rubric.rubric import Rubric
from judges.rubric.scoring import run_checks
from loopcraft.gateway import client
from loopcraft.gateway.calls import Reply, Request
from loopcraft.gateway.names import LOCAL, resolve_model
from loopcraft.gateway.timeouts import SELF_HOSTED_SECONDS

SEED = 1
MODEL = resolve_model(LOCAL, judge=False)
SYSTEM = "Answer in under 20 words."
TASKS = (
    "Describe a lighthouse.",
    "Invite a neighbour to a picnic.",
    "Say why bread rises.",
    "Advertise a used bicycle.",
    "Thank a teacher.",
    "Warn walkers of a storm.",
    "Recommend a board game.",
    "Apologise for a late parcel.",
)
# A prompt takes one rule from each group, so that its rules never conflict.
RULES: tuple[tuple[tuple[str, str, Json], ...], ...] = (
    (
        ("Use no commas.", "no_comma", {}),
        ("Avoid the words the and your.", "forbidden_words", {"forbidden_words": ["the", "your"]}),
        ("Use lower case only.", "english_lowercase", {}),
        ("Use under 15 words.", "number_words", {"relation": "less than", "num_words": 15}),
        (
            "Use the word really at least twice.",
            "frequency",
            {"keyword": "really", "relation": "at least", "frequency": 2},
        ),
    ),
    (
        ("Put the whole reply in double quotes.", "quotation", {}),
        ("End with the words: that is all.", "end_checker", {"end_phrase": "that is all."}),
        ("Add a title in double angle brackets.", "title", {}),
        ("Give exactly 2 bullet points.", "number_bullet_lists", {"num_bullets": 2}),
        (
            "Highlight 2 phrases with asterisks.",
            "number_highlighted_sections",
            {"num_highlights": 2},
        ),
        ("Add 2 placeholders in square brackets.", "number_placeholders", {"num_placeholders": 2}),
    ),
)


def prompts() -> Iterator[tuple[str, Rubric]]:
    combinations = [(task, one, other) for task in TASKS for one in RULES[0] for other in RULES[1]]
    random.Random(SEED).shuffle(combinations)
    for task, *rules in combinations:
        criteria = criteria_for({"id": kind, "kwargs": options} for _, kind, options in rules)
        prompt = " ".join([task, *(words for words, _, _ in rules)])
        yield prompt, Rubric.model_validate({"criteria": criteria})


MINIMAL_EDIT = "Change as few words as you can to fix every problem. Reply with the new text only."
FAILURES, KEEP, MINIMAL = "failures only", "and what to keep", "and a minimal edit"


def write(messages: list[Message]) -> str:
    """Return the model's draft, or an empty string if it was cut off."""
    system: Message = {"role": "system", "content": SYSTEM}
    reply = client.send(Request(MODEL, [system, *messages], 60, 0), SELF_HOSTED_SECONDS)
    assert isinstance(reply, Reply), reply
    return "" if reply.cut_off else reply.text


def rules_met(rubric: Rubric, draft: str) -> list[str]:
    return [v.id for v in run_checks(rubric, draft, {}) if v.score] if draft.strip() else []


def revise(prompt: str, rubric: Rubric, draft: str, way: str) -> str:
    verdicts = [v for v in run_checks(rubric, draft, {}) if way != FAILURES or not v.score]
    review = feedback({c.id: c.describe() for c in rubric.criteria}, verdicts, draft)
    if way == MINIMAL:
        review = review.replace(REWRITE, MINIMAL_EDIT)
    turns = [
        ("user", prompt),
        ("assistant", draft),
        ("user", with_original_request(review, prompt)),
    ]
    return write([{"role": role, "content": text} for role, text in turns])


def measure(prompt: str, rubric: Rubric) -> Record:
    draft = write([{"role": "user", "content": prompt}])
    met = rules_met(rubric, draft)
    record: Record = {"id": prompt, "rules": len(rubric.criteria), "met": met, "ways": {}}
    if 0 < len(met) < len(rubric.criteria):
        for way in (FAILURES, KEEP, MINIMAL):
            rewritten = revise(prompt, rubric, draft, way)
            record["ways"][way] = rules_met(rubric, rewritten)
            record[way] = [draft, rewritten]
    return record


def main() -> None:
    client.prepare(Request(MODEL, [], 1), lambda progress: None)
    results = Results("feedback", [MODEL, REWRITE])
    revised: list[Record] = []
    for prompt, rubric in prompts():
        if len(revised) == int(sys.argv[1]):
            break
        if prompt not in results.done:
            results.add(measure(prompt, rubric))
        revised += [results.done[prompt]] if results.done[prompt]["ways"] else []
    for way in (FAILURES, KEEP, MINIMAL):
        fixed = sum(len(r["ways"][way]) == r["rules"] for r in revised)
        undone = sum(not set(r["met"]) <= set(r["ways"][way]) for r in revised)
        print(f"{way}: of {len(revised)} drafts, {fixed} fixed, {undone} broke a rule they had met")


if __name__ == "__main__":
    main()

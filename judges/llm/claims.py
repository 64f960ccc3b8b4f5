"""Judge `supported_by`: split a draft into claims, and check each against the sources."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from judges.guardrails.flags import flags_of
from judges.llm import schemas
from judges.llm.demonstrations import CLAIM_DEMONSTRATIONS, CLAIM_QUESTION
from judges.llm.probability import verdict_at
from judges.llm.prompt import MATERIAL_ONLY, WARNING, Material, Message, json_string
from judges.llm.replies import read_verdicts
from judges.rubric.criteria import Question, Support
from judges.text.delimiters import Delimiters
from judges.text.passages import PassageFinder, split_passages
from judges.text.quotes import QuoteFinder
from judges.verdicts import WORST_FIRST, Claim, Verdict

# The limit bounds a round's worst-case cost before its draft is written.
MAX_CLAIMS = 20
TOKENS_PER_CLAIM = 80

_RULE = (
    "A claim is supported if the source states or implies every fact in it, in any words. It is "
    "not supported if it contradicts the source, or adds a fact. A greeting, an apology, thanks or "
    "an offer of help states no fact, so it is supported."
)
_ONE_CLAIM_PROMPT = (
    f"You check a claim against a source. {_RULE} {MATERIAL_ONLY} Answer with one word: Yes or No."
)
_QUESTION = "Does the source support the claim?"
_NEW_SOURCE = "Use only this source now:"


def split_claims(draft: str) -> list[str]:
    """Return the draft's sentences, joined into groups if there are more than MAX_CLAIMS."""
    return split_passages(draft, MAX_CLAIMS) or [draft]


def sources_of(criterion: Support, material: Material) -> dict[str, str]:
    texts = {**material.references, **material.inputs}
    return {name: texts[name] for name in criterion.supported_by}


def claim_messages(
    claim: str, sources: Mapping[str, str], draft: str, *, demonstrate: bool
) -> list[Message]:
    """Build the yes-or-no messages for one claim. It comes last, so claims share a prefix."""
    tags = Delimiters([draft, *sources.values()])
    question = CLAIM_QUESTION if demonstrate else _QUESTION

    def turn(new_sources: Iterable[str], text: str, ask: str = question) -> Message:
        parts = [tags.wrap("source", source) for source in new_sources]
        lead = [_NEW_SOURCE] if demonstrate and parts else []
        lines = [*lead, *parts, tags.wrap("claim", text), ask]
        return {"role": "user", "content": "\n".join(lines)}

    messages: list[Message] = [{"role": "system", "content": _ONE_CLAIM_PROMPT}]
    for source, shown in CLAIM_DEMONSTRATIONS.items() if demonstrate else ():
        for number, (text, is_supported) in enumerate(shown):
            messages += [
                turn([] if number else [source], text),
                {"role": "assistant", "content": "Yes" if is_supported else "No"},
            ]
    ask = f"{WARNING}\n{question}" if flags_of(claim) else question
    return [*messages, turn(sources.values(), claim, ask)]


def verdict_from_probabilities(
    criterion: Support, probabilities: Sequence[tuple[str, float]], sources: Mapping[str, str]
) -> Verdict:
    """Combine each claim's probability. The verdict's own is that of the least likely claim."""
    claims, finder = [], PassageFinder(sources.values())
    for text, probability in probabilities:
        is_supported = criterion.passes_at(probability)
        source = finder.closest(text) if is_supported else None
        claims.append(Claim(text, is_supported, source, probability))
    verdict = verdict_at(criterion, min(probability for _, probability in probabilities))
    return replace(verdict, reason=_describe(claims), claims=tuple(claims))


def claims_messages(claims: Sequence[str], sources: Mapping[str, str], draft: str) -> list[Message]:
    """Build the messages that ask about all the claims at once, for a reply in JSON."""
    tags = Delimiters([draft, *sources.values()])
    example = {"id": "claim-1", "evidence": "opened in 1932", "verdict": "pass", "confidence": 0.9}
    system = [
        f"You check the claims of a draft against its sources. {_RULE}",
        MATERIAL_ONLY,
        "Reply with JSON only, on one line, one entry per claim:",
        json.dumps({"verdicts": [example]}),
        'The evidence is the passage that supports the claim, copied exactly from a source, or "".',
        'The verdict is "pass" if it is supported, "fail" if not, "unsure" if you cannot tell.',
        "The confidence is from 0 to 1.",
    ]
    parts = [
        f"Source {json_string(name)}:\n{tags.wrap(f'source-{number}', text)}"
        for number, (name, text) in enumerate(sources.items(), start=1)
    ]
    parts.append("The claims, in the draft's order:")
    parts += [
        f"id {json_string(name)}:\n{tags.wrap(name, claim)}"
        for name, claim in zip(_ids(claims), claims, strict=True)
    ]
    parts += [WARNING] if flags_of(draft) else []
    return [
        {"role": "system", "content": "\n".join(system)},
        {"role": "user", "content": "\n\n".join(parts)},
    ]


def claims_schema(claims: Sequence[str], *, exact: bool) -> schemas.Schema:
    def entry(ids: Sequence[str]) -> schemas.Schema:
        return schemas.object_schema(
            {
                "id": schemas.enum_schema(ids),
                "evidence": schemas.string_schema(
                    schemas.MAX_QUOTE_LENGTH, exact=exact, min_length=0
                ),
                "verdict": schemas.enum_schema(["pass", "fail", "unsure"]),
                "confidence": schemas.fraction_schema(exact=exact),
            }
        )

    ids = _ids(claims)
    items = {"prefixItems": [entry([name]) for name in ids]} if exact else {"items": entry(ids)}
    return schemas.object_schema({"verdicts": {"type": "array", **items}})


def read_claims(
    reply: str, criterion: Support, claims: Sequence[str], material: Material, *, cut_off: bool
) -> Verdict:
    """Read the reply to `claims_messages`. A quote counts only if it is in a source."""
    questions = [Question(id=name, ask=_QUESTION) for name in _ids(claims)]
    answers = read_verdicts(reply, questions, cut_off=cut_off, judged=material.untrusted)
    finders = [QuoteFinder(text) for text in sources_of(criterion, material).values()]
    results = []
    for text, answer in zip(claims, answers, strict=True):
        quote = answer.evidence if answer.verdict == "pass" else None
        is_found = quote and any(finder.locate(quote) for finder in finders)
        results.append(Claim(text, answer.verdict == "pass", quote if is_found else None))
    decisions = {answer.verdict for answer in answers}
    decision = min(decisions, key=WORST_FIRST.index)
    confidences = [
        a.confidence for a in answers if a.verdict == decision and a.confidence is not None
    ]
    # One false claim is enough to fail, while a pass needs all of them.
    confidence = (max if decision == "fail" else min)(confidences, default=None)
    lead = "Not confirmed" if decision == "unsure" else "Not supported"
    score, reason = float(decision == "pass"), _describe(results, lead)
    return Verdict(
        criterion.id, decision, score, reason, confidence=confidence, claims=tuple(results)
    )


def _ids(claims: Sequence[str]) -> list[str]:
    return [f"claim-{number}" for number in range(1, len(claims) + 1)]


def _describe(claims: Sequence[Claim], lead: str = "Not supported") -> str:
    if unsupported := [f"“{' '.join(c.text.split())}”" for c in claims if not c.supported]:
        return f"{lead}: {', '.join(unsupported)}"
    return (
        "Its one claim is supported."
        if len(claims) == 1
        else f"All {len(claims)} claims are supported."
    )

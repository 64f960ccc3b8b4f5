"""Forty labelled texts, and scripted judges that an alignment can or cannot improve."""

import random

from tests.support.judges import as_csv, asked_draft, last_turn
from tests.support.loops import GOOD, loop, reviewed
from tests.support.model_server import verdicts, yes

ROWS = [(f"{'Monday' if n % 2 else 'Soon'} {n}", "good" if n % 2 else "bad") for n in range(40)]
TABLE = as_csv(ROWS)
DOCUMENT = reviewed(loop(GOOD), method="probability")
REWORDED = "Does it name a day of the week?"


def is_good(request):
    return "Monday" in asked_draft(request)


def number_of(request):
    return int(asked_draft(request).split()[1])


def judge_by(probability_of):
    """Script a judge from a function that gives its probability. It also proposes a wording."""

    def answer(request):
        if "Reword the question" in last_turn(request):
            return f'Here it is:\n"{REWORDED}"'
        if request.get("logprobs"):
            return yes(probability_of(request))
        return verdicts(good="pass" if probability_of(request) >= 0.5 else "fail")

    return answer


def _has_examples(request):
    return any(message["role"] == "assistant" for message in request["messages"])


def _noise(request):
    return random.Random(str(request["messages"])).uniform(0.01, 0.99)


def _memory(request):
    """Know the label of a text that is shown as a worked example, and pass all others."""
    is_shown = str(request["messages"]).count(f"\\n{asked_draft(request)}\\n") > 1
    return 0.1 if is_shown and not is_good(request) else 0.9


def _doubt(request):
    """Be sure and right on most texts, and guess near one half on the rest."""
    return 0.45 if number_of(request) % 10 < 4 else 0.99 if is_good(request) else 0.01


perfect = judge_by(lambda r: 0.9 if is_good(r) else 0.1)
strict = judge_by(lambda r: (0.3 if is_good(r) else 0.05) + number_of(r) / 1000)
teachable = judge_by(lambda r: 0.9 if is_good(r) or not _has_examples(r) else 0.1)
literal = judge_by(lambda r: 0.9 if is_good(r) or REWORDED not in last_turn(r) else 0.1)
noisy, memorising, doubtful = map(judge_by, (_noise, _memory, _doubt))

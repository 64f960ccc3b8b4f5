"""Scripted judges that answer from the draft, since calibration calls come in no fixed order."""

import re

from tests.support.model_server import prompt_of, verdicts

FIVE = [
    ("On Monday, by Ann", "good"),
    ("Ann ships it on Monday", "good"),
    ("On Monday", "borderline"),
    ("Soon", "bad"),
    ("Some day", "bad"),
]
CRITERIA = [
    {"id": "date", "ask": "Does it name a day?"},
    {"id": "owner", "ask": "Does it say who?"},
]


def draft_of(request):
    return re.search(r"<draft>\n(.*)\n</draft>", prompt_of(request), re.DOTALL)[1]


def last_turn(request):
    return request["messages"][-1]["content"]


def asked_draft(request):
    """Return the draft that a probability call asks about, and not one of its worked examples."""
    return re.findall(r"<draft>\n(.*?)\n</draft>", prompt_of(request), re.DOTALL)[-1]


def _reply(**met):
    return verdicts(**{name: "pass" if is_met else "fail" for name, is_met in met.items()})


def fair(request):
    return _reply(date="Monday" in draft_of(request), owner="Ann" in draft_of(request))


def gullible(request):
    """Judge too leniently: accept “Soon” as a day, and always pass the owner criterion."""
    return _reply(date=draft_of(request) != "Some day", owner=True)


def as_csv(rows, header="output,label"):
    return "\n".join([header, *(",".join(f'"{cell}"' for cell in row) for row in rows)])


def supporting_every_claim(*replies):
    """Script a judge that supports every claim, and otherwise gives the replies in order."""
    remaining = list(replies)

    def answer(request):
        if claims := re.findall(r"<(claim-\d+)>", prompt_of(request)):
            return verdicts(**dict.fromkeys(claims, "pass"))
        return remaining.pop(0) if len(remaining) > 1 else remaining[0]

    return answer

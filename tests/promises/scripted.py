"""The models that the stored workspaces were written with, and that finish their work.

Each reply depends only on the request, so it is the same however often work was interrupted.
"""

import re

from tests.support.model_server import prompt_of, verdicts

BETTER_PROMPT = "Write on {{ topic }}, and end with DONE."


def writer(request):
    """Pass an easy topic at once, a taught one after feedback, and a hard one never."""
    prompt = prompt_of(request)
    if "Rewrite the prompt" in prompt:
        return BETTER_PROMPT
    [topic, *_] = re.findall(r"(?:easy|taught|hard) \w+", prompt) or ["easy things"]
    has_feedback = len(request["messages"]) > 1
    is_taught = topic.startswith("taught") and (has_feedback or "end with DONE" in prompt)
    text = f"A {'second' if has_feedback else 'first'} text on {topic}."
    return f"{text} DONE" if is_taught or topic.startswith("easy") else text


def judge(request):
    """Pass the criterion `good` if the draft says DONE."""
    draft = re.findall(r"<draft>(.*?)</draft>", prompt_of(request), re.DOTALL)[-1]
    return verdicts(good="pass" if "DONE" in draft else "fail")

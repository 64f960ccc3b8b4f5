"""Marking off untrusted text in a prompt, without altering it."""

import re


def delimited(label: str, text: str) -> str:
    """`text` between tags that it cannot close, since it does not hold their name."""
    taken = set(re.findall(rf"<\s*/?\s*({re.escape(label.lower())}[\w-]*)", text.lower()))
    tag, number = label, 1
    while tag.lower() in taken:
        number += 1
        tag = f"{label}-{number}"
    return f"<{tag}>\n{text}\n</{tag}>"

"""Taking the code out of a draft, which models like to wrap in fences and talk."""

import ast
from contextlib import suppress
from pathlib import PurePosixPath

_PROSE = ("", "md", "markdown", "mdx", "txt", "text", "rst", "adoc")
# The other names that a fence may give a language, by its files' ending.
_LANGUAGES = {
    "py": ("python", "python3"),
    "js": ("javascript",),
    "ts": ("typescript",),
    "sh": ("bash", "shell"),
    "rs": ("rust",),
    "rb": ("ruby",),
    "yml": ("yaml",),
}


def content_of(file_name: str, draft: str) -> str:
    """What a file of that name holds: all the draft's fenced blocks in its language, if any."""
    ending = PurePosixPath(file_name).suffix.removeprefix(".").lower()
    if ending in _PROSE:
        return draft
    blocks = [] if ending == "py" and _is_python(draft) else _blocks(draft)
    wanted = {ending, *_LANGUAGES.get(ending, ())}
    if blocks and not any(language in wanted for language, _ in blocks):
        wanted = {max(blocks, key=lambda block: len(block[1]))[0]}
    code = "\n\n".join(text for language, text in blocks if language in wanted) if blocks else draft
    return code if code.endswith("\n") else f"{code}\n"


def _is_python(draft: str) -> bool:
    """Then a fence in it is part of a docstring."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return bool(ast.parse(draft))
    return False


def _blocks(draft: str) -> list[tuple[str, str]]:
    from markdown_it import MarkdownIt

    fences = (
        token for token in MarkdownIt().disable("inline").parse(draft) if token.type == "fence"
    )
    return [("".join(fence.info.lower().split()[:1]), fence.content) for fence in fences]

"""Make text safe to store. A JSON escape can decode to a lone surrogate."""


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which cannot be stored as UTF-8."""
    return text.encode(errors="replace").decode()

"""An agent's address. Its query may hold a key, so the values are encrypted and never shown."""

from urllib.parse import unquote, unquote_plus

from loopcraft.base.secrets import HIDDEN
from loopcraft.errors import UsageError
from loopcraft.gateway.connections.endpoints import check_url

MAX_QUERY_LENGTH = 8000


def split_address(typed: str) -> tuple[str, str]:
    """Return the address as it is shown, and its query. Raises UsageError.

    The shown form keeps the names in the query, as in https://example.org/hook?code=[hidden].
    """
    if "#" in typed:
        raise UsageError(
            "Nothing after a “#” in an address is sent. Remove that part, or write “#” as %23."
        )
    base, _, query = typed.partition("?")
    check_url(base, "http://localhost:8123/agent")
    if not query:
        return base, ""
    if (
        len(query) > MAX_QUERY_LENGTH
        or " " in query
        or not (query.isascii() and query.isprintable())
    ):
        raise UsageError(
            f"The part of the address after “?” must be up to {MAX_QUERY_LENGTH:,} ASCII "
            "characters with no spaces. Percent-encode the others, such as a space as %20."
        )
    hidden = "&".join(label + HIDDEN for label, _ in _parameters(query))
    return f"{base}?{hidden}", query


def with_query(shown: str, query: str) -> str:
    """Return the address to call, given its shown form and its decrypted query."""
    return f"{shown.partition('?')[0]}?{query}" if query else shown


def secrets_in_query(query: str) -> set[str]:
    """Return each form in which a server may repeat the query or one of its values."""
    texts = [query, *(value for _, value in _parameters(query))]
    return {form for text in texts if text for form in (text, unquote(text), unquote_plus(text))}


def _parameters(query: str) -> list[tuple[str, str]]:
    """Return each parameter as “name=” and its value. A bare token is all value."""
    parameters = []
    for parameter in filter(None, query.split("&")):
        name, _, value = parameter.partition("=")
        # Base64 may end in “=”, which does not make the text before it a name.
        parameters.append((f"{name}=", value) if value.strip("=") else ("", parameter))
    return parameters

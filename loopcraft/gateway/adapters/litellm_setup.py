"""Import litellm, which takes seconds and 230 MB, and apply our settings during our calls.

litellm's settings are global, and a program that imports LoopCraft may use litellm too. So ours are
never assigned: they override the program's values only in a thread that is inside `our_settings`.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

# Without these, importing litellm loads any .env file it finds and fetches two tables from GitHub.
_IMPORT_ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
_added = {name: value for name, value in _IMPORT_ENVIRONMENT.items() if name not in os.environ}
os.environ.update(_added)
try:
    import litellm
    from litellm.anthropic_beta_headers_manager import get_header_only_betas

    # The second table is loaded on first use.
    get_header_only_betas("anthropic")
finally:
    for _name in _added:
        del os.environ[_name]

from loopcraft.gateway.http import shared_client  # noqa: E402

__all__ = ["litellm", "our_settings"]

_SETTINGS = {
    # litellm would print to stdout, which carries a run's result.
    "suppress_debug_info": True,
    "disable_streaming_logging": True,
    "disable_hf_tokenizer_download": True,
    # litellm would present its own count as the provider's when a stream reports no usage.
    "disable_token_counter": True,
    # Azure's calls go through OpenAI's SDK, which is given this client.
    "client_session": shared_client(),
    # The program's own values of these would change a request, or send a second one.
    "cache": None,
    "drop_params": False,
    "modify_params": False,
    "num_retries": None,
    "model_fallbacks": None,
}
# With this variable, OpenAI's protocol goes through the HTTP client that litellm is given, and
# takes half the CPU time of OpenAI's SDK.
_HTTP_HANDLER_VARIABLE = "EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER"

_is_our_call: ContextVar[bool] = ContextVar("is_our_call", default=False)


@contextmanager
def our_settings() -> Iterator[None]:
    token = _is_our_call.set(True)
    try:
        yield
    finally:
        _is_our_call.reset(token)


def _override_property(name: str, ours: Any) -> property:
    """Return a module property that reads as `ours` during our calls, and normally otherwise."""

    def read(module: ModuleType) -> Any:
        return ours if _is_our_call.get() else vars(module).get(name)

    def write(module: ModuleType, value: Any) -> None:
        vars(module)[name] = value

    def delete(module: ModuleType) -> None:
        del vars(module)[name]

    return property(read, write, delete)


def _get_secret_bool(name: str, *default: Any, **options: Any) -> Any:
    is_ours = name == _HTTP_HANDLER_VARIABLE and _is_our_call.get()
    return is_ours or _original_get_secret_bool(name, *default, **options)


def _get_http_client(handler: Any) -> Any:
    """Return our client even where litellm makes its own handler, so that we can close it."""
    own = _original_client.fget(handler)
    is_foreign = _is_our_call.get() and own is not shared_client()
    return shared_client(is_recorded=False) if is_foreign else own


_HTTPHandler: Any = litellm.llms.custom_httpx.http_handler.HTTPHandler
_original_client = _HTTPHandler.client
_HTTPHandler.client = _original_client.getter(_get_http_client)
_properties = {name: _override_property(name, value) for name, value in _SETTINGS.items()}
litellm.__class__ = type("module", (type(litellm),), _properties)
_original_get_secret_bool = litellm.main.get_secret_bool
litellm.main.get_secret_bool = _get_secret_bool
# Drop litellm's log lines during our calls, because they can contain an API key.
logging.getLogger("LiteLLM").addFilter(lambda record: not _is_our_call.get())

"""litellm, set up to do one thing: send a request. Importing this takes seconds and 230 MB."""

import logging
import os
import uuid
from datetime import datetime
from typing import Any

# Else it loads any .env that it finds, and fetches its price table.
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
# OpenAI's protocol then goes through the client that litellm uses for most other providers, at
# half the CPU of OpenAI's own.
os.environ.setdefault("EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER", "True")

import litellm
from litellm.litellm_core_utils import core_helpers
from litellm.llms.custom_httpx.http_handler import HTTPHandler

from loopcraft.gateway.dialects import GAVE_UP
from loopcraft.gateway.wire import Shelf

litellm.suppress_debug_info = True
litellm.disable_streaming_logging = True
litellm.disable_hf_tokenizer_download = True
# Else it passes off its own count as the provider's when a stream reports no usage.
litellm.disable_token_counter = True
# Else a stream that the provider gave up on ends in “stop”, and half a draft could pass.
getattr(core_helpers, "_FINISH_REASON_MAP", {}).update(dict.fromkeys(GAVE_UP, "length"))
# Its log lines can hold a key.
logging.getLogger("LiteLLM").disabled = True

_TAKES_A_HANDLER = os.environ["EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER"].lower() == "true"
_handlers = Shelf(HTTPHandler)


def _skip(*arguments: Any, **options: Any) -> None:
    return None


def completion(**arguments: Any) -> Any:
    # Left to itself it sends three requests for one, and the budget would know of only one.
    arguments |= {"max_retries": 0, "litellm_call_id": str(uuid.uuid4())}
    records, arguments = litellm.utils.function_setup(
        "completion", litellm.utils.Rules(), datetime.now(), is_async_call=False, **arguments
    )
    # Its own pricing and logging take half of a call's CPU, and the ledger does both.
    records.response_cost_calculator = records.success_handler = records.failure_handler = _skip
    if arguments.get("stream") or not (
        _TAKES_A_HANDLER and arguments["model"].startswith("openai/")
    ):
        return litellm.completion(**arguments, litellm_logging_obj=records)
    with _handlers.lend() as handler:
        return litellm.completion(**arguments, litellm_logging_obj=records, client=handler)

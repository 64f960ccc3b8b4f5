"""The “Use it” dialog, which shows ready-to-paste code that calls a loop."""

import json
import shlex
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from canvas.access.visitors import visitor_of
from canvas.api.auth import allows_anonymous
from canvas.api.loops import model_name
from canvas.api.run_results import MAX_WAIT_SECONDS
from canvas.chat.inputs import main_input
from canvas.mcp import configuration
from canvas.mcp.configuration import TOKEN_VARIABLE
from canvas.models import Board
from canvas.studio.backups import version_text
from canvas.studio.boards import open_board
from canvas.studio.yaml_text import text_of
from loopcraft.auth.accounts import Right
from loopcraft.database.transactions import is_sqlite
from loopcraft.runs.launch.publishing import live_publication, served_version
from loopcraft.runs.models import LoopVersion
from loopcraft.spec.conditions.tree import INPUTS
from loopcraft.spec.loop import Loop

_MAX_SAMPLE_LENGTH = 80


@require_safe
def dialog(request: HttpRequest, loop_id: int) -> HttpResponse:
    return render_dialog(request, open_board(loop_id))


def render_dialog(request: HttpRequest, board: Board) -> HttpResponse:
    served, live = served_version(board.pk), live_publication(board.pk)
    is_served = served is not None and version_text(served) == text_of(board, with_layout=False)
    context: dict[str, Any] = {
        "board": board,
        "needs_a_token": not allows_anonymous(request),
        "version": served,
        "live": live,
        "is_served": is_served,
        "is_live": is_served and live is not None,
    }
    if served:
        site = settings.LOOPCRAFT_URL or f"{request.scheme}://{request.get_host()}"
        context["snippets"] = [
            *build_snippets(served, site, with_token=context["needs_a_token"]),
            *_mcp_snippets(request, site, with_token=context["needs_a_token"]),
        ]
    return render(request, "api/_snippets.html", context)


def build_snippets(version: LoopVersion, site: str, *, with_token: bool) -> list[tuple[str, str]]:
    inputs, main = _sample_inputs(version.spec), main_input(version.spec, {})
    url = f"{site}/api/v1/loops/{version.loop_id}/runs?wait={MAX_WAIT_SECONDS}"
    os_import = ", os" if with_token else ""

    curl = [f"curl {shlex.quote(url)}"]
    if with_token:
        curl.append(f'-H "Authorization: Bearer ${TOKEN_VARIABLE}"')
    curl += [
        "-H 'Content-Type: application/json'",
        f"-d {shlex.quote(_format_literal({'inputs': inputs}))}",
    ]

    python = [f"import httpx{os_import}\n\nrun = httpx.post(", f"    {_format_literal(url)},"]
    if with_token:
        token = f"os.environ[{TOKEN_VARIABLE!r}]"
        python.append(f'    headers={{"Authorization": f"Bearer {{{token}}}"}},')
    python += [
        f"    json={_format_literal({'inputs': inputs})},",
        "    timeout=None,",
        ').raise_for_status().json()\nprint(run["status"], run["output"])',
    ]

    message = {"role": "user", "content": inputs.pop(main or "", "Go.")}
    key = f'os.environ["{TOKEN_VARIABLE}"]' if with_token else '"none"'
    openai = [
        f"import openai{os_import}\n",
        f"client = openai.OpenAI(base_url={_format_literal(f'{site}/v1')}, api_key={key})",
        "answer = client.chat.completions.create(",
        f"    model={_format_literal(model_name(version.loop))},",
        f"    messages=[{_format_literal(message)}],",
    ]
    if inputs:
        openai.append(f"    extra_body={_format_literal({'inputs': inputs})},")
    openai.append(')\nprint(answer.loopcraft["status"], answer.choices[0].message.content)')

    return [
        ("curl", " \\\n  ".join(curl)),
        ("Python", "\n".join(python)),
        ("OpenAI", "\n".join(openai)),
    ]


def _mcp_snippets(request: HttpRequest, site: str, *, with_token: bool) -> list[tuple[str, str]]:
    snippets = [("MCP", configuration.over_http(site, with_token=with_token))]
    # This one names paths on the server, and works only there.
    is_local = is_sqlite() and not settings.LOOPCRAFT_IS_PUBLIC
    if is_local and (visitor := visitor_of(request)).may(Right.ADMINISTER):
        # It needs a token only in a workspace with accounts.
        over_stdio = configuration.over_stdio(with_token=visitor.is_signed_in)
        snippets.append(("MCP over stdio", over_stdio))
    return snippets


def _sample_inputs(loop: Loop) -> dict[str, object]:
    """Return sample values for the main input and for each input that has no default."""
    compared = {v.name for c in loop.graph.comparisons_of_inputs for v in c.variables}

    def sample(name: str, default: str | None) -> object:
        if name in loop.image_inputs:
            return {"name": f"{name}.png", "base64": "The image in base64"}
        if default and len(default) <= _MAX_SAMPLE_LENGTH:
            return default
        return "1" if INPUTS + name in compared else f"Your {name} here"

    return {
        name: sample(name, details.default)
        for name, details in loop.inputs.items()
        if details.default is None or name == main_input(loop, {})
    }


def _format_literal(value: object) -> str:
    """Format strings and dicts of strings, whose literals are the same in JSON and Python."""
    return json.dumps(value, ensure_ascii=False)

"""The settings page: connections, default models, prices and the local model."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from canvas.access.views import people_context
from canvas.settings.local_model import local_context
from canvas.settings.webhooks import webhooks_context
from loopcraft.database.transactions import writing
from loopcraft.errors import UsageError
from loopcraft.gateway.connections.endpoints import PROVIDERS
from loopcraft.gateway.names import default_in_environment
from loopcraft.gateway.prices import Price, Rates, sample_call, typed_rate
from loopcraft.runs import models
from loopcraft.runs.budget.monthly_limit import monthly_limit, set_limit, spent_this_month
from loopcraft.runs.config.available_models import format_price
from loopcraft.runs.config.model_defaults import (
    ROLES,
    already_uses_local_model,
    has_default,
    set_default,
)
from loopcraft.runs.config.tool_registry import AGENTS, COMMANDS, SOURCES
from loopcraft.runs.config.workspace_models import read_workspace_models, set_price


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    connections = models.Connection.objects.order_by("name")
    context = {
        "connections": [(row, PROVIDERS[row.provider]) for row in connections],
        "providers": PROVIDERS,
        "agents": AGENTS.all().values(),
        "servers": SOURCES.all().values(),
        "commands": COMMANDS.all().values(),
        **webhooks_context(),
    }
    return render(
        request,
        "settings/page.html",
        context | _models_context() | local_context() | _limit_context() | people_context(),
    )


def _models_context() -> dict[str, Any]:
    workspace_models = read_workspace_models()
    in_use = {role: workspace_models.resolve(None, judge=role == "judge") for role in ROLES}
    defaults = [
        {
            "role": role,
            "chosen": workspace_models.defaults.get(role, ""),
            "model": model,
            "price": format_price(workspace_models.price(model)),
            "is_overridden": bool(default_in_environment(judge=role == "judge")),
        }
        for role, model in in_use.items()
    ]
    return {
        "defaults": defaults,
        "prices": list(workspace_models.prices.items()),
        "is_unchosen": not (has_default("writer") or already_uses_local_model()),
    }


def _limit_context() -> dict[str, Any]:
    return {"limit": monthly_limit(), "spent": spent_this_month()}


@require_POST
def limit(request: HttpRequest) -> HttpResponse:
    set_limit(request.POST.get("limit", ""))
    return render(request, "settings/_limit.html", _limit_context() | {"saved": True})


@require_POST
def defaults(request: HttpRequest) -> HttpResponse:
    with writing():
        for role in ROLES:
            set_default(role, request.POST.get(role, ""))
    return render(
        request, "settings/_default_models.html", _models_context() | {"saved": "defaults"}
    )


@require_POST
def price(request: HttpRequest) -> HttpResponse:
    if "remove" in request.POST:
        with writing():
            models.Price.objects.filter(model=request.POST["remove"]).delete()
    else:
        set_price(request.POST.get("model", ""), _parse_rates(request.POST))
    return render(request, "settings/_default_models.html", _models_context())


@require_POST
def sample(request: HttpRequest) -> HttpResponse:
    try:
        is_complete = request.POST.get("input") and request.POST.get("output")
        sample_cost = sample_call(Price((_parse_rates(request.POST),))) if is_complete else ""
    except UsageError:
        sample_cost = ""
    return render(request, "settings/_sample_cost.html", {"sample_cost": sample_cost})


def _parse_rates(data: QueryDict) -> Rates:
    input_rate, output_rate, cached = (data.get(name, "") for name in ("input", "output", "cached"))
    return Rates(
        typed_rate(input_rate), typed_rate(output_rate), typed_rate(cached) if cached else None
    )

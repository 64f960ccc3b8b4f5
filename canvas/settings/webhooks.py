"""The settings section that adds and removes webhooks."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from loopcraft.runs.models import Webhook
from loopcraft.runs.notify.webhooks import add_webhook, remove_webhook, secret_of
from loopcraft.tools.webhooks import format_secret


def webhooks_context() -> dict[str, Any]:
    return {"webhooks": Webhook.objects.order_by("pk")}


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    secret = format_secret(secret_of(add_webhook(request.POST.get("url", ""))))
    return render(request, "settings/_webhooks.html", webhooks_context() | {"secret": secret})


@require_POST
def delete(request: HttpRequest, webhook_id: int) -> HttpResponse:
    remove_webhook(webhook_id)
    return render(request, "settings/_webhooks.html", webhooks_context())

"""REST endpoints for webhooks, which are notified when a run or a batch ends or needs a person."""

from datetime import datetime
from typing import Any

from django.http import Http404, HttpRequest
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from canvas.api.auth import ADMINISTRATOR
from canvas.api.schemas import Body, Page, Paging
from loopcraft.runs import models
from loopcraft.runs.notify.webhooks import add_webhook, remove_webhook, secret_of
from loopcraft.tools.webhooks import format_secret

router = Router(tags=["Webhooks"])


class NewWebhook(Body):
    url: str = Field(max_length=2000)


class Webhook(BaseModel):
    id: int
    url: str
    created: datetime
    undelivered: int
    last_error: str


class WebhookWithSecret(Webhook):
    secret: str = Field(description="The key that signs each message. It is shown only once.")


def _serialise_webhook(row: models.Webhook) -> Webhook:
    return Webhook(
        id=row.pk,
        url=row.url,
        created=row.created,
        undelivered=row.deliveries.count(),
        last_error=row.last_error,
    )


@router.get("/webhooks", response=Page[Webhook], auth=ADMINISTRATOR)
def list_webhooks(request: HttpRequest, paging: Query[Paging]) -> Any:
    return paging.paginate(
        models.Webhook.objects.order_by("pk"), lambda rows: map(_serialise_webhook, rows)
    )


@router.post("/webhooks", response={201: WebhookWithSecret}, auth=ADMINISTRATOR)
def create_webhook(request: HttpRequest, body: NewWebhook) -> Any:
    """Add a webhook, whose messages are signed as in Standard Webhooks.

    It receives `run.ended`, `run.waiting`, `batch.ended`, `batch.waiting`, `alert.firing` and
    `alert.resolved`.
    """
    row = add_webhook(body.url)
    return Status(201, {**dict(_serialise_webhook(row)), "secret": format_secret(secret_of(row))})


@router.delete("/webhooks/{id:webhook_id}", response={204: None}, auth=ADMINISTRATOR)
def delete_webhook(request: HttpRequest, webhook_id: int) -> Any:
    if not remove_webhook(webhook_id):
        raise Http404
    return Status(204, None)

"""Send webhooks when a run or a batch ends or waits for a person. Messages contain no texts."""

import json
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from loopcraft.database import sql
from loopcraft.database.transactions import Lock, is_sqlite, lock, release_connection, writing
from loopcraft.engine.result import as_number
from loopcraft.engine.state import State
from loopcraft.errors import UsageError
from loopcraft.gateway.connections.endpoints import checked_address
from loopcraft.runs.models import Delivery, Run, Webhook
from loopcraft.tools.tool import UnknownOutcome

MAX_WEBHOOKS = 20
TIMEOUT_SECONDS = 10
# The delay after each attempt. They add up to about a day.
RETRY_DELAYS_SECONDS = (15, 30, 60, 300, 1800, 7200, 21_600, 54_000)


def add_webhook(url: str) -> Webhook:
    """Validate and store a webhook. Raises UsageError."""
    checked_address(url, "https://example.com/loopcraft")
    with writing():
        lock(Lock.WEBHOOKS)
        if Webhook.objects.count() >= MAX_WEBHOOKS:
            raise UsageError(f"A workspace has at most {MAX_WEBHOOKS} webhooks.")
        return Webhook.objects.create(url=url.strip())


def remove_webhook(webhook_id: int) -> bool:
    """Delete a webhook and its deliveries, and return whether it existed."""
    with writing(brief=True):
        # Wait for the runs that are queueing a delivery to it, so that those are deleted too.
        if webhook := Webhook.objects.select_for_update().filter(pk=webhook_id).first():
            webhook.delete()
    return webhook is not None


def secret_of(webhook: Webhook) -> bytes:
    """Derive a webhook's signing secret from the workspace's secret, so that it is not stored."""
    identity = f"{webhook.pk} {webhook.url}"
    return salted_hmac("loopcraft.announcements", identity, algorithm="sha256").digest()


def queue_deliveries(run_id: str, seq: int, state: State) -> None:
    """Queue a delivery to every webhook. Call it in the transaction that stores the event."""
    if not state.setup.sends_webhooks or state.setup.trial or not (hooks := _lock_webhooks()):
        return
    loop, version = Run.objects.values_list("version__loop", "version__number").get(id=run_id)
    data = {
        "run": run_id,
        "loop": loop,
        "version": version,
        "status": state.status.value,
        "cost_usd": as_number(state.spend.cost_usd),
        "tokens": state.spend.tokens,
        "url": f"{settings.LOOPCRAFT_URL}/{'runs' if state.ended else 'inbox'}/{run_id}/",
    }
    _queue(hooks, "run.ended" if state.ended else "run.waiting", f"{run_id}-{seq}", data)


def queue_message(kind: str, key: str, data: Mapping[str, object]) -> None:
    """Queue a message that is about no single run. Call it in the transaction that causes it."""
    _queue(_lock_webhooks(), kind, key, data)


def _lock_webhooks() -> list[int]:
    # Without the lock, deleting a webhook now would make the caller's transaction fail.
    return [pk for [pk] in sql.select(Webhook, "id", {}, "" if is_sqlite() else "FOR KEY SHARE")]


def _queue(hooks: list[int], kind: str, key: str, data: Mapping[str, object]) -> None:
    payload = json.dumps({"type": kind, "timestamp": timezone.now().isoformat(), "data": data})
    Delivery.objects.bulk_create(
        Delivery(webhook_id=pk, key=key, payload=payload, due=timezone.now()) for pk in hooks
    )


def claim_due_deliveries(limit: int) -> list[int]:
    """Claim up to `limit` due deliveries, and return their ids.

    Claiming schedules the next attempt, so a delivery is retried unless it succeeds.
    """
    claimed, now = [], timezone.now()
    due = Delivery.objects.filter(due__lte=now).order_by("due").values_list("pk", "tries")
    for pk, tries in list(due[:limit]):
        next_attempt = (
            now + timedelta(seconds=RETRY_DELAYS_SECONDS[tries])
            if tries < len(RETRY_DELAYS_SECONDS)
            else None
        )
        with writing(brief=True):
            if Delivery.objects.filter(pk=pk, tries=tries).update(
                tries=tries + 1, due=next_attempt
            ):
                claimed.append(pk)
    return claimed


def deliver(delivery_id: int) -> None:
    # Import lazily, so that an idle server does not load httpx.
    from loopcraft.tools.webhooks import send

    row = Delivery.objects.filter(pk=delivery_id)
    if (delivery := row.select_related("webhook").first()) is None:
        return
    release_connection()
    hook, message = delivery.webhook, json.loads(delivery.payload)
    try:
        answer = send(hook.url, secret_of(hook), delivery.key, message, TIMEOUT_SECONDS)
        problem = answer.text if answer.failed else None
    except UnknownOutcome as error:
        problem = f"It did not answer: {error}"
    with writing(brief=True):
        if problem is None:
            row.delete()
        else:
            # Store only the status. Storing the response body would let an API caller read any
            # address that the server can reach.
            row.update(last_error=problem.partition(": ")[0])

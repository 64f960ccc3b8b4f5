"""API tokens, idempotency records and webhooks."""

from django.db import models


class Token(models.Model):
    """An API token. A revoked token is kept, because runs and audit entries refer to its name."""

    name = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=20)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    revoked = models.DateTimeField(null=True)


class Receipt(models.Model):
    """An idempotency record: what an API request started, so that a repeat starts nothing."""

    # `key` is a hash of the caller and their idempotency key. `request` is a hash of the request.
    key = models.CharField(primary_key=True, max_length=64)
    request = models.CharField(max_length=64)
    # The id of the run, or the number of the experiment, that the request started.
    started = models.CharField(max_length=32)
    created = models.DateTimeField(db_index=True)


class Webhook(models.Model):
    url = models.TextField()
    created = models.DateTimeField(auto_now_add=True)

    @property
    def last_error(self) -> str:
        """Return why its latest undelivered message failed, or “” if none has."""
        failed = self.deliveries.exclude(last_error="").order_by("pk").last()
        return failed.last_error if failed else ""


class Delivery(models.Model):
    """A message that its webhook has not yet accepted."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    key = models.CharField(max_length=64)
    payload = models.TextField()
    tries = models.PositiveIntegerField(default=0)
    # When to try next. None once delivery has been given up.
    due = models.DateTimeField(null=True, db_index=True)
    last_error = models.TextField(default="")

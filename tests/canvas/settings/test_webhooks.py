import re

from loopcraft.runs.models import Webhook
from loopcraft.runs.notify.webhooks import secret_of
from loopcraft.tools.webhooks import format_secret


def test_a_webhook_is_added_shows_its_secret_once_and_is_deleted(transactional_db, client):
    assert client.post("/settings/webhooks/", {"url": "not an address"}).status_code == 400
    added = client.post("/settings/webhooks/", {"url": "http://127.0.0.1/never-called"})
    webhook = Webhook.objects.get()
    [secret] = re.findall(r'id="new-secret"[^>]*>(.+?)<', added.text)
    assert secret == format_secret(secret_of(webhook))

    webhook.deliveries.create(key="a", payload="{}", last_error="It answered 503.")
    page = client.get("/settings/").text
    assert "1 message undelivered: It answered 503." in page and secret not in page

    client.post(f"/settings/webhooks/{webhook.pk}/delete/")
    assert not Webhook.objects.exists()

from base64 import b64encode, encodebytes

from django.test import Client

from loopcraft.runs.models import Image, Run
from tests.loopcraft.files.test_documents import SAMPLES, sample
from tests.loopcraft.files.test_file_inputs import ROW, SUMMARY
from tests.support.every_route import Visitor
from tests.support.images import images_sent, photo_loop, picture
from tests.support.loops import contains, loop, reviewed
from tests.support.model_server import prompt_of, verdicts


def encoded(content, name="file"):
    return {"name": name, "base64": encodebytes(content).decode()}


def start(api, document, **inputs):
    return api("POST", f"/loops/{api.loop(document)}/runs", {"inputs": inputs})


def test_a_request_carries_a_files_bytes_and_no_path_is_ever_read(api, models, tmp_path):
    models.script(writer=["done"])
    assert start(api, SUMMARY, file=encoded(sample("handbook.docx"))).json()["status"] == "passed"
    assert ROW in prompt_of(models.requests.pop())
    (photo := tmp_path / "photo.png").write_bytes(picture())
    path = str(SAMPLES / "handbook.html")
    for value in (path, f"@{path}", encoded(b"<p>Mine</p>", path)):
        assert start(api, SUMMARY, file=value).status_code == 200
    assert not any("Staff handbook" in prompt_of(request) for request in models.requests)
    for value in (str(photo), {"path": str(photo)}, {"name": "a.png", "base64": str(photo)}):
        assert start(api, photo_loop(), photo=value).status_code in (400, 422)
    refused = start(api, SUMMARY, file=encoded(sample("encrypted.pdf"), "pay.pdf"))
    assert "“pay.pdf” is encrypted" in refused.json()["errors"][0]["message"]
    assert not Image.objects.exists() and Run.objects.count() == 4


def test_a_chat_takes_files_and_images_as_data_but_fetches_no_url(api, client, models):
    def chat(*parts):
        body = {"model": f"loop-{number}", "messages": [{"role": "user", "content": parts}]}
        return client.post("/v1/chat/completions", body, "application/json")

    def image(url):
        return {"type": "image_url", "image_url": {"url": url}}

    models.script(writer=["done"])
    document = photo_loop(contains("done"), prompt="{{ photo }} {{ task }}")
    document["inputs"]["task"] = {}
    number = api.loop(document)
    photo = image(f"data:image/png;base64,{b64encode(picture()).decode()}")
    pdf = f"data:application/pdf;base64,{b64encode(sample('handbook.pdf')).decode()}"
    parts = [{"type": "text", "text": "Compare."}, {"type": "file", "file": {"file_data": pdf}}]
    assert chat(*parts, photo).status_code == 200
    [request] = models.requests
    assert len(images_sent(request)) == 1 and ROW in prompt_of(request)
    assert "takes 1 image; a message has 2" in chat(photo, photo).text
    assert "reads no path or URL" in chat(image(f"{models.address}/a.png")).text
    assert len(models.heard) == 1


def test_documents_are_added_replaced_used_by_folder_and_deleted(api, models):
    added = api("POST", "/documents", encoded(sample("awkward.pdf"), "hr/leave.pdf"))
    assert added.status_code == 201 and ROW in added.json()["text"]
    assert added.json()["warnings"][0].startswith("Page 2")
    api.json("POST", "/documents", {"name": "hr/tone.md", "text": "Be rude."})
    newer = {"name": "hr/tone.md", "text": "Be kind."}
    assert api("POST", "/documents", newer).status_code == 409
    tone = api.json("POST", "/documents", newer | {"replace": True})
    assert api.json("GET", f"/documents/{tone['id']}")["text"] == "Be kind."
    models.script(writer=["A draft."], judge=[verdicts(good="pass")])
    start(api, reviewed(loop(), {"references": ["hr/"]}))
    prompt = prompt_of(models.asked("judge")[0])
    assert ROW in prompt and "[Document: hr/tone.md]\n\nBe kind." in prompt
    assert api("DELETE", f"/documents/{tone['id']}").status_code == 204
    assert [item["name"] for item in api.json("GET", "/documents")["items"]] == ["hr/leave.pdf"]


def test_a_viewer_can_open_only_the_images_of_traces_that_they_can_read(api, models):
    models.script(writer=["done"])
    shown = start(api, photo_loop(contains("done")), photo=encoded(picture((1, 1)))).json()
    blocked = photo_loop(contains("never"), on_limit="block", max_rounds=1)
    assert start(api, blocked, photo=encoded(picture((2, 2)))).json()["status"] == "blocked"
    urls = [f"/images/{image.id}/" for image in Image.objects.order_by("width")]
    _, viewer, editor = (Visitor(role).client for role in ("administrator", "viewer", "editor"))
    assert f'src="{urls[0]}"' in viewer.get(f"/runs/{shown['run']}/").text
    statuses = [[who.get(url).status_code for url in urls] for who in (Client(), viewer, editor)]
    assert statuses == [[302, 302], [200, 403], [200, 200]]
    assert editor.get(urls[1])["Content-Type"] == "image/png"

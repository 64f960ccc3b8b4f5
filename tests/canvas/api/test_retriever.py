from loopcraft.runs.config.documents import save_document
from loopcraft.runs.models import Document
from tests.support.loops import answering, approval
from tests.support.model_server import prompt_of


def test_a_run_searches_the_workspaces_documents_as_they_are_now(api, models):
    texts = {
        "docs/a.md": "Holiday is 26 days.",
        "docs/key.md": "Holiday PRIVATE.",
        "b.md": "Holiday.",
    }
    for name, text in texts.items():
        save_document(Document(name=name), text)
    loop = api.loop(answering(references=[{"path": "docs/key.md", "private": True}]))
    models.script(writer=["Yes [1]."])

    def found():
        run = api.json("POST", f"/loops/{loop}/runs", {"inputs": {"question": "holiday"}})
        return {passage["source"]: passage["text"] for passage in run["passages"]}

    assert found() == {"docs/a.md": "Holiday is 26 days."}
    document = Document.objects.get(name="docs/a.md")
    save_document(document, "Holiday is 27 days.", str(document.revision))
    assert found() == {"docs/a.md": "Holiday is 27 days."}
    document.delete()
    save_document(Document(name="docs/new.md"), "Holiday is 28 days.")
    assert found() == {"docs/new.md": "Holiday is 28 days."}
    assert not any("PRIVATE" in prompt_of(request) for request in models.requests)


def test_an_approver_can_read_the_passages(api, client, models):
    save_document(Document(name="docs/a.md"), "Holiday is <b>26</b> days.")
    document = answering()
    document["nodes"]["sign_off"] = approval()
    models.script(writer=["Yes [1]."])

    run = api.json("POST", f"/loops/{api.loop(document)}/runs", {"inputs": {"question": "holiday"}})

    assert (run["status"], run["passages"]) == ("waiting", [])
    page = client.get(f"/inbox/{run['run']}/").text
    assert "Holiday is &lt;b&gt;26&lt;/b&gt; days." in page
    assert 'class="citation" popovertarget="request-passage-1-1"' in page
    assert 'id="request-passage-1-1"' in page


def test_a_document_that_a_published_loop_needs_is_not_deleted(api, client):
    names = ("docs/a.md", "docs/b.md", "style.md")
    first, last, style = (
        api.json("POST", "/documents", {"name": name, "text": "A text."})["id"] for name in names
    )
    loop = api.loop(answering(references=[{"path": "style.md"}]))
    api.json("POST", f"/loops/{loop}/publish", {})

    assert client.post("/documents/delete/?q=docs/&count=2").status_code == 400
    assert "cannot run without “style.md”" in client.post(f"/documents/{style}/delete/").text
    assert api("DELETE", f"/documents/{first}").status_code == 204
    for needed in (last, style):
        refused = api("DELETE", f"/documents/{needed}")
        assert (refused.status_code, refused.json()["errors"][0]["code"]) == (
            409,
            "DOCUMENT_IN_USE",
        )
    assert Document.objects.count() == 2

    api("DELETE", f"/loops/{loop}")
    assert api("DELETE", f"/documents/{style}").status_code == 204

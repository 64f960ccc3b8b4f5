"""Until a model has been chosen, the dialogs that would call one offer the choice."""

import json
import os
import socket
from dataclasses import replace
from decimal import Decimal

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from canvas.studio.boards import open_board
from loopcraft import gallery
from loopcraft.auth import accounts
from loopcraft.calibration.from_template import add_starter
from loopcraft.gateway.connections.endpoints import PROVIDERS
from loopcraft.gateway.connections.suggestions import SUGGESTED_MODELS
from loopcraft.gateway.model_table import entry_of
from loopcraft.runs.models import Call, Connection, DefaultModel, Loop, Run
from loopcraft.runs.queries.history import setup_of
from tests.support.judges import supporting_every_claim
from tests.support.loops import contains, loop, reviewed
from tests.support.model_server import KEY, Raw, refuse, verdicts

PASTED = "sk-pasted-4b1e77c09d2a"
OPENAI = SUGGESTED_MODELS["openai"]
PASSES = supporting_every_claim(verdicts(impact="pass", apology="pass"))


@pytest.fixture(autouse=True)
def no_model_chosen(transactional_db, models, monkeypatch, tmp_path):
    """Leave only OpenAI's key in the environment, and point the hub at the scripted server."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_MODEL")) and name != "OPENAI_API_KEY":
            monkeypatch.delenv(name)
    monkeypatch.setenv("LOOPCRAFT_MODELS_DIR", str(tmp_path / "models"))
    monkeypatch.setenv("HF_ENDPOINT", models.address)


@pytest.fixture
def starter():
    add_starter()
    return open_board(Loop.objects.get().pk)


@pytest.fixture
def post(client, starter):
    def send(step, **values):
        starter.refresh_from_db()
        form = {"revision": starter.revision, "input-notes": "Login was down."}
        form |= {name.replace("_", "-"): value for name, value in values.items()}
        return client.post(f"/loops/{starter.pk}/launch/{step}/", form)

    return send


def nothing_is_stored():
    return not any(table.objects.exists() for table in (Connection, DefaultModel, Run))


def offers_model_choice(client, path):
    response = client.get(path)
    assert response.status_code == 200, response.text
    return 'name="choice"' in response.text


def settings_of(client, loop_id):
    return yaml.safe_load(client.get(f"/loops/{loop_id}/export/").text)["settings"]


def test_nothing_is_stored_or_contacted_until_a_choice_is_submitted(client, starter, post, models):
    page = client.get(f"/loops/{starter.pk}/launch/").text
    for expected in ("OPENAI_API_KEY", f"{OPENAI} · $0.10 in, $0.50 out", " GB", "minutes a round"):
        assert expected in page
    assert KEY not in page and "ANTHROPIC_API_KEY" not in page
    assert f"openai/{OPENAI}" in post("estimate", choice="environment-openai").text
    assert "$0" in post("estimate", choice="ollama", ollama_address=models.address).text
    assert "Choose a model first" in post("start").text
    assert nothing_is_stored() and not models.heard


def test_the_environments_key_runs_the_starter_and_is_not_stored(client, starter, models, start):
    models.script(**{OPENAI: ["Login was down. Sorry.", PASSES]})
    path = f"/loops/{starter.pk}/launch/"
    form = {"revision": starter.revision, "input-notes": "My own notes"}
    assert start(path, choice="environment-openai", **form).status == "passed"
    assert "My own notes" in json.dumps(models.requests[0])
    assert not Connection.objects.exists() and not offers_model_choice(client, path)


def test_a_pasted_key_becomes_a_connection_separate_from_the_environment_key(post, models):
    models.script(**{OPENAI: ["a"]})
    form = {"key_provider": "openai", "key_secret": PASTED, "key_address": models.address}
    assert post("start", choice="key", **form).status_code == 200
    assert set(setup_of(Run.objects.get().id).prices) == {f"openai-2/{OPENAI}"}
    assert [headers["Authorization"] for _, headers in models.heard] == [f"Bearer {PASTED}"]


def test_choosing_ollama_selects_its_first_chat_model_at_no_cost(post, models):
    models.script(**{"all-minilm": [""], "big:cloud": [""], "nomic-embed-text": [""], "q:4b": [""]})
    post("start", choice="ollama", ollama_address=models.address.removesuffix("/v1"))
    [(model, price)] = setup_of(Run.objects.get().id).prices.items()
    assert (model, price.tiers[0].output, models.heard[0][0]) == ("ollama/q:4b", 0, "/v1/models")


def test_an_unusable_choice_is_refused_with_the_reason_and_stores_nothing(client, post, models):
    def submit_invalid(**values):
        response = post("start", **values)
        assert response.status_code == 400 and nothing_is_stored() and PASTED not in response.text
        return response.text

    key = {"choice": "key", "key_provider": "openai", "key_address": models.address}
    assert "Paste your OpenAI key" in submit_invalid(**key)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "ollama serve" in submit_invalid(choice="ollama", ollama_address=address)
    models.script(**{"nomic-embed-text": [""]})
    assert "ollama pull" in submit_invalid(choice="ollama", ollama_address=models.address)
    models.script(unpriced=[""])
    assert "such as unpriced" in submit_invalid(choice="environment-openai")
    client.post("/settings/limit/", {"limit": "5"})
    assert "monthly limit" in submit_invalid(**key, key_secret=PASTED, key_model="unpriced")
    models.listing = refuse(401)
    assert "refused the key" in submit_invalid(**key, key_secret=PASTED)
    assert "Check OPENAI_API_KEY" in submit_invalid(choice="environment-openai")
    assert "refused the key" in submit_invalid(
        **key | {"key_provider": "openrouter"}, key_secret=PASTED
    )
    assert models.heard[-1][0] == "/v1/key"


def test_a_key_is_never_sent_to_the_wrong_provider(post, models, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "openai", replace(PROVIDERS["openai"], address=models.address))
    response = post("start", choice="key", key_provider="openai", key_secret="sk-ant-123456")
    assert "key from Anthropic" in response.text and not models.heard


def test_an_editor_can_use_the_built_in_model_but_stores_nothing(client, starter, post, models):
    accounts.add_person("ada", "correct horse battery", "administrator")
    client.force_login(accounts.add_person("eve", "correct horse battery", "editor"))
    page = client.get(f"/loops/{starter.pk}/launch/").text
    assert "Only an administrator" in page and "OPENAI_API_KEY" not in page
    assert "Only an administrator" in post("start", choice="environment-openai").text
    post("estimate", choice="built-in")
    assert nothing_is_stored() and not models.heard
    assert offers_model_choice(client, f"/loops/{starter.pk}/launch/")
    assert post("start", choice="built-in").status_code == 200
    assert not DefaultModel.objects.exists() and not offers_model_choice(
        client, f"/loops/{starter.pk}/launch/"
    )


def test_a_stale_dialog_does_not_run_on_a_model_that_it_did_not_show(client, post):
    client.post("/settings/defaults/", {"writer": "openai/gpt-5.5"})
    assert post("start", choice="built-in").status_code == 409 and not Run.objects.exists()


def test_the_other_dialogs_offer_the_choice_and_then_open(client, starter, models):
    key, base = starter.nodes.get(kind="evaluator").key, f"/loops/{starter.pk}"
    table = SimpleUploadedFile("rows.csv", b"notes\nLogin was down.\n")
    client.post(f"{base}/experiments/upload/", {"file": table, "add": ""})
    paths = [
        *(f"{base}/checklist/{key}/", f"{base}/experiments/new/"),
        *(f"{base}/calibration/review/calibrate/", f"{base}/experiments/optimize/"),
    ]
    form = {"revision": starter.revision, "brief": "a", "input-notes": "a"}
    for path in paths:
        assert offers_model_choice(client, path)
        response = client.post(path + ("draft/" if "checklist" in path else "start/"), form)
        assert "No model has been chosen" in response.text
    assert nothing_is_stored() and not models.heard
    off_site = {"choice": "built-in", "next": "//example.test/"}
    assert client.post(f"{base}/choose-model/", off_site).status_code == 400
    chosen = client.post(f"{base}/choose-model/", {"choice": "built-in", "next": paths[0]})
    assert paths[0] in chosen.text and not any(offers_model_choice(client, path) for path in paths)


def test_no_choice_is_needed_for_checks_or_for_nodes_that_name_their_models(client, board_of):
    checks = board_of(loop(contains("a")))
    assert offers_model_choice(client, f"/loops/{checks.pk}/launch/")
    assert not offers_model_choice(client, f"/loops/{checks.pk}/rubric/judge/")
    named = reviewed(loop(), panel={"models": ["openai/a", "openai/b"]})
    named["nodes"]["write"]["model"] = "openai/a"
    assert not offers_model_choice(client, f"/loops/{board_of(named).pk}/launch/")


def test_a_workspace_that_ran_on_the_local_model_is_not_asked(
    client, starter, post, monkeypatch, tmp_path
):
    (file := tmp_path / "tiny.gguf").touch()
    monkeypatch.setenv("LOOPCRAFT_LOCAL_MODEL", str(file))
    post("start", choice="built-in")
    DefaultModel.objects.all().delete()
    assert offers_model_choice(client, f"/loops/{starter.pk}/launch/")
    counts = {"number": 1, "round": 1, "input_tokens": 1, "output_tokens": 1, "estimated": False}
    Call.objects.create(run=Run.objects.get(), model=f"local/{file}", **counts)
    assert not offers_model_choice(client, f"/loops/{starter.pk}/launch/")


@pytest.mark.parametrize(("provider", "model"), SUGGESTED_MODELS.items())
def test_a_suggested_model_is_current_and_fits_the_starters_budget(
    client, monkeypatch, provider, model
):
    entry = entry_of(f"{provider}/{model}")
    assert entry["mode"] == "chat" and "deprecation_date" not in entry
    monkeypatch.setenv("LOOPCRAFT_MODEL", f"{provider}/{model}")
    loop_id = client.post("/loops/new/", {"template": gallery.STARTER}).url.split("/")[2]
    assert Decimal(str(settings_of(client, loop_id)["budget_usd"])) == Decimal("0.25")


@pytest.mark.parametrize("template", ["", gallery.STARTER])
def test_a_new_loops_budget_is_sized_for_its_model(client, monkeypatch, template):
    def settings_on(model):
        monkeypatch.setenv("LOOPCRAFT_MODEL", model)
        loop_id = client.post("/loops/new/", {"template": template}).url.split("/")[2]
        return settings_of(client, loop_id)

    unpriced = settings_on("openai/unpriced")
    assert unpriced["max_rounds"] == 4 and "budget_usd" not in unpriced
    assert unpriced["max_tokens"] >= 8 * 5000
    # Eight calls that each think for 4,000 tokens, at $30 a million.
    assert 0.96 < float(settings_on("openai/gpt-5.5")["budget_usd"]) <= 3


def test_the_starters_budget_follows_the_choice_and_the_dialog_says_so(
    client, starter, post, models
):
    models.listing = Raw(404, "")
    form = {"choice": "environment-openai", "environment_openai_model": "unpriced"}
    assert "budget becomes" in post("estimate", **form).text
    assert "budget_usd" in settings_of(client, starter.pk)
    assert post("start", **form).status_code == 200
    assert Run.objects.get().version.spec.settings.budget_usd is None


def test_a_new_default_model_resizes_the_starters_budget_but_not_a_custom_one(
    client, starter, edit, board_of
):
    def budget(board):
        client.get(f"/loops/{board.pk}/")
        return float(settings_of(client, board.pk)["budget_usd"])

    custom = board_of(loop(budget_usd=0.25))
    assert budget(starter) == 0.25
    client.post("/settings/defaults/", {"writer": "openai/gpt-5.5"})
    assert budget(starter) > 0.96 and budget(custom) == 0.25
    edit(starter, "change", row=starter.key, budget_usd="0.25")
    assert budget(starter) == 0.25

import pytest
from playwright.sync_api import expect

from loopcraft.gateway.connections.suggestions import SUGGESTED_MODELS
from tests.browser.audit import audit_page
from tests.browser.gestures import node, open_node, open_tab, try_on_a_text, wait_until_saved
from tests.support.judges import supporting_every_claim
from tests.support.model_server import refuse, verdicts

PASSES = supporting_every_claim(verdicts(impact="pass", apology="pass"))


@pytest.fixture
def program(program, models, tmp_path):
    """Start with no model chosen and only OpenAI's key in the environment."""
    for name in list(program.environment):
        if name.endswith(("_API_KEY", "_MODEL")) and name != "OPENAI_API_KEY":
            del program.environment[name]
    program.environment["LOOPCRAFT_MODELS_DIR"] = str(tmp_path / "models")
    program.environment["HF_ENDPOINT"] = models.address
    return program


def test_a_wrong_key_shows_an_inline_error_and_ollama_then_runs_the_starter(page, models):
    page.goto("/")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_label("notes").fill("Search was down.")
    page.get_by_role("radio", name="OPENAI_API_KEY").check()
    expect(page.locator(".estimate")).to_contain_text(f"openai/{SUGGESTED_MODELS['openai']} · $")
    assert not models.heard

    models.listing = refuse(401)
    page.get_by_role("radio", name="Paste an API key").check()
    page.locator("#key-secret").fill("sk-wrong-123456")
    page.get_by_text("Another model or address").click()
    page.locator("#key-address").fill(models.address)
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#launch-error")).to_contain_text("refused the key")
    expect(page.locator("#launch-error")).to_be_in_viewport()
    assert audit_page(page) == []

    models.listing = None
    models.script(alpha=["no"], qwen=["Search was down. Sorry.", PASSES])
    page.get_by_role("radio", name="Ollama").check()
    expect(page.locator("#launch-error")).to_be_hidden()
    page.locator("#ollama-address").fill(models.address)
    page.locator("#ollama-model").click()
    expect(page.get_by_role("option", name="qwen")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowDown")
    page.get_by_role("option", name="qwen").click()
    expect(page.locator(".estimate")).to_contain_text("ollama/qwen · free")
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#summary")).to_contain_text("passed in round 1")
    assert "Search was down." in models.requests[0]["messages"][0]["content"]


def test_trying_a_text_offers_the_model_choice_and_continues_with_a_resized_budget(page, models):
    models.script(unpriced=[PASSES])
    page.goto("/")
    open_node(page, "review")
    try_on_a_text(page, "Login was down. Sorry.")
    page.get_by_role("radio", name="OPENAI_API_KEY").check()
    page.locator("#environment-openai-model").fill("unpriced")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Continue").click()
    page.locator("#judge[data-command=judge]").click()
    expect(page.locator("#results thead")).to_contain_text("100%")
    open_tab(page, "Build")
    expect(node(page, "write")).to_contain_text("unpriced")
    open_node(page, "review")
    page.locator("#panel > form").get_by_label("Name").fill("check")
    expect(node(page, "check")).to_be_visible()


def test_model_fields_are_searched_from_the_keyboard(page):
    page.goto("/")
    open_node(page, "review")
    field = page.get_by_role("combobox", name="Model", exact=True)
    field.click()
    expect(page.get_by_role("option", name="local built in free")).to_be_visible()
    field.press_sequentially("luna 6-")
    expect(page.locator("#model-list li").first).to_contain_text("luna")
    field.fill("gpt-6-luna")
    field.press("ArrowDown")
    expect(page.locator(f"#{field.get_attribute('aria-activedescendant')}")).to_have_text(
        "openai/gpt-6-luna suggested $0.10 in, $0.50 out"
    )
    assert audit_page(page) == []
    field.press("Enter")
    expect(field).to_have_attribute("aria-expanded", "false")
    expect(node(page, "review")).to_contain_text("openai/gpt-6-luna")

    page.get_by_text("More options").first.click()
    panel = page.get_by_label("A panel of models")
    panel.press_sequentially("local\n6.1-terra")
    expect(page.locator("#model-list li")).to_have_count(1)
    panel.press("ArrowDown")
    panel.press("Enter")
    expect(panel).to_have_value("local\nopenai/gpt-6.1-terra")
    wait_until_saved(page)

    page.goto("/settings/")
    page.get_by_label("Writer").fill("locl")
    page.keyboard.press("Enter")
    expect(page.locator("#defaults-error")).to_contain_text("Did you mean “local”?")
    page.get_by_label("Writer").fill("6-luna")
    page.get_by_role("option", name="openai/gpt-6-luna").click()
    page.get_by_role("button", name="Save the defaults").click()
    expect(page.locator("#default-models")).to_contain_text("Now openai/gpt-6-luna: $0.10 in")
    expect(page.locator("#defaults-error")).to_be_hidden()

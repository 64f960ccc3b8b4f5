from playwright.sync_api import expect

from tests.browser.gestures import node, open_node
from tests.support.judges import supporting_every_claim
from tests.support.model_server import Say, verdicts


def test_a_new_user_edits_and_runs_the_starter_loop_and_compares_two_rounds(page, program, models):
    for model in ("openai/writer", "openai/judge"):
        program("price", model, "1", "5")
    gate = models.gate()
    models.script(
        writer=[
            "Checkout broke since Redis fell over.",
            Say("Checkout broke and works again. Sorry, Ana.", gate=gate),
        ],
        judge=[
            supporting_every_claim(
                verdicts(impact="pass", apology="fail", question="fail"),
                verdicts(impact="pass", apology="pass", question="pass"),
            )
        ],
    )
    page.goto("/")
    open_node(page, "review")
    page.get_by_role("button", name="Add a question").click()
    expect(page.locator(".item").last.get_by_label("Question", exact=True)).to_be_focused()
    expect(page.locator(".item")).to_have_count(6)
    page.keyboard.type("Is it signed?")

    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".estimate")).to_contain_text("Up to 4 rounds, 12 calls")
    before = page.locator(".estimate strong").inner_text()
    page.get_by_label("notes").fill("Checkout was down.\nRedis. " * 100)
    expect(page.locator(".estimate strong")).not_to_have_text(before)
    page.get_by_role("button", name="Start the run").click()

    first = page.locator("#round-1")
    expect(first).to_contain_text("Score 50%")
    expect(first.locator(".vector li")).to_have_count(6)
    expect(first.locator(".missed li")).to_contain_text(
        ["Found “Redis”", "about apology", "Is it signed?"]
    )
    expect(page.locator("#cost")).to_contain_text("$0.00078 of $0.25")
    expect(page.locator("#round-2 .streaming")).to_have_text("Checkout broke and")
    expect(node(page, "write")).to_contain_class("is-active")
    assert "down.\nRedis" in models.requests[0]["messages"][0]["content"]

    gate.set()
    expect(page.locator("#output")).to_contain_text("Sorry, Ana.")
    expect(page.locator("#summary")).to_contain_text("The draft passed in round 2.")
    expect(page.locator(".is-active")).to_have_count(0)

    page.locator("#call-4").click()
    sent = [message["content"] for message in models.asked("writer")[1]["messages"]]
    expect(page.locator(".message")).to_have_count(4)
    assert page.locator(".message .text").all_text_contents() == [
        *sent,
        "Checkout broke and works again. Sorry, Ana.",
    ]
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Compare rounds").click()
    expect(page.locator(".changes .badge")).to_have_text(
        ["Unchanged", "Fixed", "Unchanged", "Fixed", "Unchanged", "Fixed"]
    )
    expect(page.locator("del").first).to_contain_text("since")
    page.get_by_label("Round on the right").select_option("1")
    expect(page.locator("del")).to_have_count(0)

    page.get_by_role("link", name="Runs").first.click()
    expect(page.locator("tbody tr")).to_contain_text(["Passed"])

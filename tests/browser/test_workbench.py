import json
import re
import threading

from playwright.sync_api import expect

from tests.browser.audit import MARKUP, audit_page
from tests.browser.gestures import node, open_node, wait_until_saved
from tests.support.judges import draft_of
from tests.support.model_server import Say, prompt_of, verdicts

LIST = """## Checklist
- [ ] **Length:** under 12 words
- Never says "revolutionary"
- No exclamation marks
- Mentions:
    - the price
    - the launch date
- Sounds like a person wrote it, and not like a committee that met on a Friday afternoon
- No emoji
"""
DRAFTED = {
    "name": f"Launch note {MARKUP}",
    "inputs": [{"name": "product", "description": "What is launched"}],
    "prompt": f"Announce {{{{ product }}}}. {MARKUP[:-7]}",
    "checklist": ["One paragraph", "Does it name {{ product }}?", "Is it calm?"],
}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_slow_models_answer_is_waited_for(page, models):
    models.script(writer=[Say(json.dumps(DRAFTED), gate=(gate := models.gate()))])
    page.clock.install()
    page.goto("/loops/")
    press(page, "New loop")
    press(page, "Describe what you want")
    page.get_by_label("What should it write").fill("Calm launch notes")
    press(page, "Draft it")
    expect(page.get_by_text("Drafting")).to_be_visible()
    page.clock.fast_forward("05:00")
    gate.set()
    expect(page.locator("#proposal")).to_contain_text("Has exactly 1 paragraph")


def test_a_loop_is_described_and_ten_criteria_fit_on_the_screen(page, models):
    models.script(writer=[json.dumps(DRAFTED)])
    page.goto("/loops/")
    press(page, "New loop")
    press(page, "Describe what you want")
    page.get_by_label("What should it write").fill("Calm launch notes")
    press(page, "Draft it")
    expect(page.locator("#proposal")).to_contain_text("Has exactly 1 paragraph")
    assert not audit_page(page)
    page.set_viewport_size({"width": 1440, "height": 900})
    press(page, "Edit it on the canvas")
    expect(page.get_by_label("Prompt", exact=True)).to_have_value(DRAFTED["prompt"])
    expect(page.locator("#problems")).to_be_hidden()

    open_node(page, "review")
    press(page, "Paste, draft or reuse")
    page.locator("#list-text").fill(LIST)
    expect(page.locator("#list-preview .tag")).to_have_text(
        [*["Check"] * 3, *["Question"] * 3, "Check"]
    )
    press(page, "Add to the rubric")
    criteria = page.locator(".criterion")
    expect(criteria).to_have_count(10)
    expect(criteria.nth(4)).to_contain_text("Does not contain “revolutionary”")
    for part in (*criteria.all(), page.get_by_label("Score to pass")):
        expect(part).to_be_in_viewport(ratio=1)
    criteria.first.get_by_label("Weight").fill("3")
    expect(page.locator("#passing")).to_contain_text("Lower the score to pass")
    criteria.nth(1).get_by_label("Required").check()
    page.get_by_label("Score to pass").fill("0.75")
    expect(page.locator("#passing")).to_contain_text("needs 9 of 12 points (75%), and must meet")

    press(page, "Has at most 11 words")
    criteria.nth(3).get_by_label("At most").fill("20")
    expect(criteria.nth(3)).to_contain_text("Has at most 20 words")
    page.locator("[name=ask]").last.press("Alt+ArrowDown")
    page.keyboard.press("Enter")
    expect(criteria.nth(10).get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type("Is it signed?")
    expect(node(page, "review")).to_contain_text("11 criteria")
    wait_until_saved(page)
    assert not audit_page(page)


def test_a_rubric_is_tried_on_texts_while_it_is_edited(page, tabs, models):
    gate = threading.Event()

    def judge(request):
        claims = re.findall(r"<(claim-\d+)>", prompt_of(request))
        if claims:
            return verdicts(**dict.fromkeys(claims, "pass"))
        sorry = "pass" if re.search("sorry|apolog", draft_of(request)) else "fail"
        answers = {"impact": "pass"} if "which service" in prompt_of(request) else {}
        return Say(verdicts(**answers, apology={"verdict": sorry, "reason": MARKUP}), gate=gate)

    def cell(criterion):
        row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=criterion))
        return row.get_by_role("button").first

    models.script(judge=[judge])
    page.goto("/")
    page.get_by_label("Budget, in dollars").fill("")
    page.get_by_role("link", name="Rubric").click()
    press(page, "Paste a text")
    page.locator("#output").fill(f"Checkout was down. We are sorry. {MARKUP}")
    press(page, "Add it")
    heading = page.get_by_role("columnheader").nth(1)
    expect(heading.get_by_role("button")).to_be_focused()

    expect(cell("short")).to_have_accessible_name("pass")
    press(page, "Has at most 70 words")
    page.get_by_label("At most").fill("3")
    expect(cell("short")).to_have_accessible_name("fail")
    expect(heading).to_contain_text("Failed")
    line, verdict = page.locator(".criterion").last.bounding_box(), cell("facts").bounding_box()
    assert abs(line["y"] - verdict["y"]) < 2
    page.get_by_label("At most").fill("70")
    press(page, "Has at most 70 words")

    expect(cell("short")).to_have_accessible_name("pass")
    expect(page.locator("#bench-bar:not(.is-stale) #cost")).to_contain_text("in 12 calls to")
    assert not models.requests
    press(page, "Judge 18 cells")
    expect(cell("apology")).to_have_accessible_name("being judged")
    expect(page.locator("#progress")).to_contain_text("0 of 6 texts")
    gate.set()
    expect(page.locator("#spend")).to_contain_text("Last time: 1,200 tokens")
    expect(heading).to_contain_text("Passed 100%")

    heading.get_by_role("button").focus()
    page.keyboard.press("b")
    expect(heading).to_have_class("disagrees")
    for _ in range(5):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("n")
    expect(cell("apology")).to_have_accessible_name("pass disagrees with the label: not met")
    page.keyboard.press("Enter")
    expect(page.locator("#grid-panel .verdict")).to_contain_text(MARKUP)
    assert not audit_page(page)
    press(page, "Not met")
    expect(cell("apology")).to_have_accessible_name("pass")
    page.get_by_role("button", name="Good", exact=True).first.click()
    expect(heading).not_to_have_class("disagrees")

    # The old verdict must go at once, even if the edit cannot be saved yet.
    page.route("**/edit/*/", lambda route: route.abort())
    page.locator("[name=ask]").last.fill("Does it say sorry?")
    for outdated in (cell("apology").locator(".mark"), heading.locator(".badge")):
        expect(outdated).to_be_hidden()
    page.unroute("**/edit/*/")
    expect(cell("apology")).to_have_accessible_name("not judged was pass")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#spend")).to_contain_text("Last time: 600 tokens")
    assert len(models.requests) == 18

    press(page, "Options: Word count")
    press(page, "Delete: Word count")
    expect(cell("short")).to_have_count(0)
    page.evaluate("window.isSamePage = true")
    press(page, "Undo")
    expect(cell("short")).to_have_accessible_name("pass")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()
    press(page, "Undo")
    expect(page.locator("[name=ask]").last).to_have_value("Does it apologise to customers?")
    press(page, "Redo")
    expect(page.locator("[name=ask]").last).to_have_value("Does it say sorry?")
    expect(cell("apology")).to_have_accessible_name("pass")
    assert page.evaluate("window.isSamePage")
    heading.get_by_role("button").focus()
    for key in (*["ArrowRight"] * 5, *["ArrowLeft"] * 5):
        page.keyboard.press(key)
    rubric = page.locator("#panel").bounding_box()
    assert heading.bounding_box()["x"] >= rubric["x"] + rubric["width"] - 1

    other = tabs.new_page()
    other.goto(page.url)
    other.locator("[name=ask]").last.fill("Is it kind?")
    wait_until_saved(other)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#bench-error")).to_contain_text("changed in another tab")
    expect(cell("apology").locator(".mark")).to_be_hidden()

from playwright.sync_api import expect


def centre(locator):
    expect(locator).to_be_visible()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=12)
    page.mouse.up()


def node(page, name):
    return page.locator("#graph .x6-node").filter(has=page.get_by_text(name, exact=True))


def node_names(page, which=""):
    return page.locator(f"#graph .x6-node{which} [data-part=name]")


def open_node(page, name):
    node(page, name).click()
    expect(page.locator("#panel > form").get_by_label("Name")).to_have_value(name)


def open_tab(page, stage, title=None):
    """Go to one of a loop's stages, and then to one of its pages if a title is given."""
    page.get_by_role("link", name=f"{stage} stage").click()
    if title:
        pages = page.get_by_role("navigation", name=f"{stage} pages")
        pages.get_by_role("link", name=title).click()


def try_on_a_text(page, text):
    """From an evaluator's panel, paste a text on the Rubric page and press Judge for it alone."""
    page.get_by_role("link", name="Try on texts").click()
    page.get_by_role("button", name="Paste a text").click()
    page.locator("dialog").get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Add it").click()
    expect(page.locator("#only-pasted small")).to_have_text("1")
    page.locator("#only-pasted").click()
    expect(page.locator("#only-pasted")).to_have_attribute("aria-current", "true")
    page.locator("#judge").click()


def open_trace_of_cell(page, criterion):
    page.locator("#results tbody tr", has_text=criterion).get_by_role("button").click()
    page.get_by_role("link", name="Trace", exact=True).click()


def open_criteria_source(page, source):
    page.get_by_role("button", name="Paste, draft or reuse").click()
    button = page.locator("dialog").get_by_role("button", name=source)
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")


def wait_until_saved(page):
    expect(page.locator("#save-state")).to_have_text("Saved")


def drop_file(page, name, text):
    files = page.evaluate_handle(
        """([name, text]) => {
            const files = new DataTransfer();
            files.items.add(new File([text], name));
            return files;
        }""",
        [name, text],
    )
    for event in ("dragover", "drop"):
        page.dispatch_event("main", event, {"dataTransfer": files})

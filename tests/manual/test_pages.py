import re

import pytest

from loopcraft import gallery
from tests.manual import references
from tests.manual.pages import PAGES, ROOT, prose_of
from tests.promises.surface import pinned


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def find_in_source(pattern):
    files = (
        file
        for folder in ("canvas", "judges", "loopcraft")
        for file in (ROOT / folder).rglob("*.py")
    )
    return {found for file in files for found in re.findall(pattern, file.read_text("utf-8"))}


@pytest.mark.parametrize("name", references.PAGES)
def test_a_generated_reference_is_current(name):
    stored = (references.REFERENCE / name).read_text("utf-8")
    assert stored == references.up_to_date(name), "make docs"


def test_every_link_resolves_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (
                page,
                path,
                anchor,
            )
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert not [path for path in paths if f"({path})" not in prose_of(PAGES[0])]


def test_no_two_headings_of_a_page_share_an_anchor():
    for page in PAGES:
        anchors = anchors_of(page)
        assert not [anchor for anchor in anchors if anchors.count(anchor) > 1], page


def test_every_code_variable_event_and_template_is_in_the_manual():
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    names = {
        *find_in_source(r"(?:Problem\(\s*|hint, )\"([A-Z_]{6,})\""),
        *find_in_source(r"(?:environ\.get|whole_number)\(\"(LOOPCRAFT_\w+)"),
        *(fact.partition(":")[0] for fact in pinned("events")),
        *gallery.NAMES,
    }
    assert len(names) > 70
    assert not sorted(name for name in names if f"`{name}`" not in manual)


def test_every_label_in_bold_is_in_the_product():
    """A bold phrase names something on a page, unless it ends in punctuation or is lower case."""
    sources = [
        *(ROOT / "templates").rglob("*.html"),
        *(ROOT / "canvas").rglob("*.py"),
        *(ROOT / "loopcraft" / "gallery").glob("*.yaml"),
        ROOT / "loopcraft" / "batches" / "columns.py",
    ]
    product = "\n".join(file.read_text("utf-8") for file in sources)

    def is_a_label(text):
        # The start of a longer label does not count, as “Try it” does not in “Try it later”.
        return re.search(rf'{re.escape(text)}(?= *[<{{",\n])', product)

    missing = []
    for page in PAGES:
        if page.parent.name in ("guides", "reference") or page.name == "tutorial.md":
            for path in re.findall(r"\*\*([A-Z][^*]*\w)\*\*", prose_of(page)):
                labels = " ".join(path.split()).split(" › ")
                missing += [(page.name, label) for label in labels if not is_a_label(label)]
    assert not missing

"""Turn the citations in a text into buttons that open their passages."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from canvas.components.markdown import render_markdown
from judges.rubric.sources import Passage
from judges.text.citations import find_markers


@dataclass(frozen=True)
class Link:
    """A citation as it is written, and the passages that it names. An invented one has none."""

    start: int
    end: int
    written: str
    target: str
    passages: tuple[Passage, ...]

    @property
    def html(self) -> SafeString:
        if not self.passages:
            html = '<span class="citation is-unknown" title="There is no such passage">{}</span>'
            return format_html(html, self.written)
        html = '<button type="button" class="citation" popovertarget="{}" title="{}">{}</button>'
        return format_html(html, self.target, self.passages[0].label, self.written)


class CitedText:
    """A text and the passages that it may cite, or None if its loop retrieves nothing.

    `place` makes the ids of its popovers unique on the page.
    """

    def __init__(self, text: str, passages: Iterable[Passage] | None, place: str) -> None:
        self._text, self._place, self._has_sources = text, place, passages is not None
        self._passages = {p.number: p for p in passages or () if p.number is not None}

    @cached_property
    def links(self) -> list[Link]:
        return self._find_links(self._text)

    @property
    def popovers(self) -> list[Link]:
        return list({link.target: link for link in self.links if link.passages}.values())

    @property
    def plain(self) -> SafeString:
        return self._with_buttons(self._text)

    @property
    def markdown(self) -> SafeString:
        return render_markdown(self._text, self._with_buttons if self.links else None)

    def _with_buttons(self, text: str) -> SafeString:
        parts: list[str] = []
        position = 0
        for link in self._find_links(text):
            parts += [text[position : link.start], link.html]
            position = link.end
        parts.append(text[position:])
        return format_html_join("", "{}", ((part,) for part in parts))

    def _find_links(self, text: str) -> list[Link]:
        links = []
        for marker in find_markers(text) if self._has_sources else ():
            for citation in marker.citations:
                span = citation if len(marker.citations) > 1 else marker
                first, last = citation.first, citation.last
                found = tuple(p for n, p in sorted(self._passages.items()) if first <= n <= last)
                passages = found if len(found) == last - first + 1 else ()
                target = f"{self._place}-passage-{first}-{last}"
                written = text[span.start : span.end]
                links.append(Link(span.start, span.end, written, target, passages))
        return links

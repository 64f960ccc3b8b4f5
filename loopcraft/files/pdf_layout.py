"""Find the layout inside a PDF's paragraph: blocks side by side, or lines that stand alone."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from liteparse import TextItem
from liteparse.types import AnnotationRect

# A gap within a line that is wider than this many times the text's height separates two blocks.
_MIN_GAP = 3

Line = list[TextItem]


def lines_of(items: Iterable[TextItem]) -> list[Line]:
    """Group items into lines, from the top down and from left to right."""
    lines: list[Line] = []
    for item in sorted(items, key=lambda item: item.y):
        if lines and item.y < lines[-1][0].y + lines[-1][0].height / 2:
            lines[-1].append(item)
        else:
            lines.append([item])
    return [sorted(line, key=lambda item: item.x) for line in lines]


def text_of(items: Iterable[TextItem]) -> str:
    return " ".join(word for item in items for word in item.text.split())


def is_inside(item: TextItem, box: AnnotationRect) -> bool:
    x, y = item.x + item.width / 2, item.y + item.height / 2
    return bool(box.x <= x <= box.x + box.width and box.y <= y <= box.y + box.height)


def separate_blocks(lines: Sequence[Line]) -> str | None:
    """Return a paragraph with its side-by-side blocks as a table, or None if it has none.

    The two sides may be two addresses, or labels and their values. A table is right for both.
    """
    gaps = [gap for line in lines if (gap := _widest_gap(line))]
    if len(gaps) < 2:
        return None
    left_end, right_start = max(start for start, _ in gaps), min(end for _, end in gaps)
    if left_end >= right_start:
        return None
    middle = (left_end + right_start) / 2

    def crosses_the_gap(line: Line) -> bool:
        return any(item.x < middle < item.x + item.width for item in line)

    parts, has_a_table = [], False
    for _, group in groupby(lines, key=crosses_the_gap):
        section = list(group)
        if sum(_widest_gap(line) is not None for line in section) >= 2:
            parts.append(_as_table(section, middle))
            has_a_table = True
        else:
            parts.append(" ".join(map(text_of, section)))
    return "\n\n".join(parts) if has_a_table else None


def separate_lines(lines: Sequence[Line]) -> str | None:
    """Return a paragraph with its line breaks, as of an address, or None if it is wrapped prose.

    Wrapping breaks a line only if the next word does not fit, so it leaves few lines short.
    """
    widths = [line[-1].x + line[-1].width - line[0].x for line in lines]
    widest, break_count = max(widths, default=0), len(lines) - 1
    early_breaks = sum(
        width + _first_word_width(following) < widest
        for width, following in zip(widths, lines[1:], strict=False)
    )
    if break_count > 0 and early_breaks > break_count / 2:
        return "\n".join(map(text_of, lines))
    return None


def _first_word_width(line: Line) -> float:
    """Estimate the width of the line's first word and a space, with a margin of 20%."""
    text = line[0].text.strip()
    return float(1.2 * line[0].width * (len(text.partition(" ")[0]) + 1) / max(len(text), 1))


def _widest_gap(line: Line) -> tuple[float, float] | None:
    """Return where the line's widest gap starts and ends, if it is wide enough to divide it."""
    gaps = [
        (left.x + left.width, right.x)
        for left, right in pairwise(line)
        if right.x - left.x - left.width > _MIN_GAP * max(left.height, right.height)
    ]
    return max(gaps, key=lambda gap: gap[1] - gap[0], default=None)


def _as_table(lines: Sequence[Line], middle: float) -> str:
    rows = []
    for line in lines:
        left = text_of(item for item in line if item.x < middle).replace("|", r"\|")
        right = text_of(item for item in line if item.x >= middle).replace("|", r"\|")
        rows.append(f"| {left} | {right} |")
    return "\n".join([rows[0], "|---|---|", *rows[1:]])

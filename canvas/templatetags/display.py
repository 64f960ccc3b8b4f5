"""How numbers, times and statuses read in a page."""

from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from canvas.markdown import rendered
from judges.fields import plain_number
from loopcraft import words
from loopcraft.gateway.local.progress import size_in_words
from loopcraft.gateway.names import short_name
from loopcraft.gateway.prices import sample_call
from loopcraft.money import dollars

register = template.Library()
register.filter(dollars)
register.filter(plain_number)
register.filter(sample_call)
register.filter("markdown", rendered)
register.filter(short_name)
register.filter(size_in_words)
register.filter(words.counted)
register.filter(words.percent)
register.filter(words.with_interval)
register.filter(words.diagnosis_title)
register.filter(words.votes_in_words)
register.filter(words.spend_in_words)

# Each tone has a shape of its own as well as a colour.
_TONES = {
    "pass": ("pass", "passed", "finished", "fixed", "good", "calibrated"),
    "fail": ("fail", "failed", "error", "blocked", "broken", "bad"),
    "limit": ("capped", "out_of_budget", "stalled", "stale"),
    "unsure": ("unsure", "flag", "borderline"),
    "busy": ("queued", "running"),
}


@register.filter
def tone(word: str) -> str:
    return next((name for name, members in _TONES.items() if word in members), "none")


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag
def mark(verdict: str) -> str:
    return format_html(
        '<span class="mark tone-{}" role="img" aria-label="{}">{}</span>',
        tone(verdict),
        verdict,
        icon(tone(verdict)),
    )


@register.simple_tag
def badge(word: str, label: str = "") -> str:
    label = label or word.replace("_", " ").capitalize()
    return format_html(
        '<span class="badge tone-{}">{}{}</span>', tone(word), icon(tone(word)), label
    )


@register.filter
def ago(moment: datetime) -> str:
    is_recent = (timezone.now() - moment).total_seconds() < 60
    return format_html(
        '<time datetime="{}" title="{} UTC">{}</time>',
        moment.isoformat(),
        f"{moment:%Y-%m-%d %H:%M}",
        "just now" if is_recent else f"{timesince(moment, depth=1)} ago",
    )

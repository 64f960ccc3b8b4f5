"""Template tags for the top bar, and for a loop's tabs."""

from django import template

from canvas.navigation import section_links, stage_links

register = template.Library()
register.simple_tag(section_links)
register.simple_tag(stage_links)

from django import template

from apps.guidelines.diff import example_heading

register = template.Library()
register.filter(example_heading)

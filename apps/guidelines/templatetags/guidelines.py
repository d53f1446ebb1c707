from django import template

from apps.guidelines.diff import effect_in_words, example_heading

register = template.Library()
register.filter(effect_in_words)
register.filter(example_heading)

from typing import Any, Literal

from apps.guidelines.questions.labels import Labelled


class Multi(Labelled):
    """Any number of labels, or none. Answers conflict when their sets differ."""

    template = "guidelines/questions/multi.html"

    type: Literal["multi"]

    def clean(self, value: Any) -> list[str]:
        if not isinstance(value, list):
            raise ValueError("give a list of labels")
        ticked = set(map(self.label_key, value))
        return [key for key in self.names if key in ticked]  # the guideline's order, so that ticking order is lost

    def display(self, value: Any) -> str:
        return ", ".join(self.names[key] for key in value) or "None of these"

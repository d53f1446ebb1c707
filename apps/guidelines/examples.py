from typing import Annotated, Literal

from pydantic import StrictInt, StringConstraints

from apps.core.shapes import Name, Paragraph, Shape, Text

ExampleKind = Literal["positive", "negative", "borderline", "abstain", "exclusion"]
KINDS = {
    "positive": "A clear case of",
    "negative": "Not a case of",
    "borderline": "A borderline case of",
    "abstain": "Cannot be assessed",
    "exclusion": "Does not belong, so flag it",
}
WITH_A_LABEL = ("positive", "negative", "borderline")


class Example(Shape):
    """A worked example. `question` may be left out where one question alone has its label."""

    kind: ExampleKind
    text: Annotated[Text, StringConstraints(min_length=1, max_length=50_000)]
    question: Name | None = None
    label: Name | None = None
    explanation: Paragraph = ""
    item: StrictInt | None = None  # its number, if it was made from one

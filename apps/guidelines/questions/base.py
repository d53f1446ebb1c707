from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import StringConstraints

from apps.core.shapes import Shape, Text


class Question(Shape):
    """What a kind of question must say for itself. Each kind is one module here, and one template."""

    template: ClassVar[str]

    key: Annotated[Text, StringConstraints(pattern=r"^\w[\w .-]*$", max_length=60)] = "label"
    prompt: Annotated[Text, StringConstraints(max_length=500)] = ""

    def clean(self, value: Any) -> Any:
        """The answer as it is stored. Raises ValueError, with words for the reader, if it is not valid."""
        raise NotImplementedError

    def display(self, value: Any) -> str:
        return str(value)

    def conflict(self, values: Sequence[Any]) -> bool:
        return any(value != values[0] for value in values)

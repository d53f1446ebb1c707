from collections.abc import Callable
from typing import Any

About = dict[str, Any]  # what a viewer needs to know
Put = Callable[[str, bytes], object]  # stores one part under its name


class Unusable(ValueError):
    """Its words follow the file's name in a message."""

class InputError(Exception):
    """A fault in a user's file. The message names the file, the place and the cause."""

    def __init__(self, file: str, place: str | None, cause: str) -> None:
        super().__init__(f"{file}, {place}: {cause}" if place else f"{file}: {cause}")
        self.file, self.place, self.cause = file, place, cause

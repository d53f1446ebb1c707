class Refusal(Exception):
    """A request that is not carried out. Pages, the API and commands each show it in their own way."""

    status = 409

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code, self.detail = code, detail

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "detail": self.detail}


class Invalid(Refusal):
    status = 400


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404

    def __init__(self, detail: str = "There is nothing at this address, or it is not yours to see.") -> None:
        super().__init__("not_found", detail)


class TooLarge(Refusal):
    status = 413

    def __init__(self, limit: int) -> None:
        super().__init__(
            "too_large", f"An upload may hold at most {limit / 1e9:g} GB. Split the file, and import each part."
        )

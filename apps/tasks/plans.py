"""What a coordinator asks of a new round: its protocol and its draw."""

import re
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, StrictBool, StrictInt, Tag, field_validator, model_validator

from apps.accounts.actions import Email
from apps.core.shapes import Name, Shape, Slug, Text
from apps.tasks.models import Round
from doubleread.stats.planning import audit_size, whole

MAX_ROUNDS = 100
MAX_READS = 100

Allocation = Annotated[
    Annotated[Literal["proportional", "equal"], Tag("rule")]
    | Annotated[dict[Text, Annotated[StrictInt, Field(ge=0)]], Tag("typed")],
    Discriminator(lambda given: "typed" if isinstance(given, dict) else "rule"),
]
Share = Annotated[float, Field(gt=0, le=1)]


class Plan(Shape):
    slug: Slug
    purpose: Round.Purpose = Round.Purpose.EVALUATION
    paused: StrictBool = False

    size: Annotated[StrictInt, Field(ge=1)] | None = None
    stratify: Name | None = None
    allocation: Allocation = "proportional"
    by_group: StrictBool = False
    seed: Name | StrictInt | None = None

    reads: Annotated[StrictInt, Field(ge=1, le=MAX_READS)] = 2
    audit: Share | None = None
    audit_catch: Share = 1
    overlap: Share | None = None
    batch: Name | None = None
    readers: list[Email] = []
    rationale: Literal["always", "hard", "optional"] = "always"
    settle: Round.Settle = Round.Settle.DEFAULT
    majority: Annotated[str, BeforeValidator(str)] = "1"  # a share, such as "2/3" or 0.75
    panel: Annotated[StrictInt, Field(ge=1, le=15)] = 1
    recheck: Annotated[float, Field(ge=0, le=1)] = 0

    reference: Name | dict[Name, Name] = Field(
        {}, description="The field with the right answer, or one for each question."
    )
    explanation: Name | None = Field(None, description="The field that explains it.")
    gold: Annotated[float, Field(ge=0, le=1, description="The share of the reference cases to keep as gold.")] = 0

    @model_validator(mode="before")
    @classmethod
    def _single_if_checked(cls, given: Any) -> Any:
        checked = isinstance(given, dict) and (given.get("audit") or given.get("overlap"))
        return {"reads": 1, **given} if checked else given

    @field_validator("majority")
    @classmethod
    def _over_half(cls, share: str) -> str:
        written = re.fullmatch(r"\d{1,3}(/[1-9]\d{0,2}|\.\d{1,16})?", share)
        if not written or not Fraction(1, 2) < Fraction(share) <= 1:
            raise ValueError(f'give a share above one half and up to 1, such as "2/3" or 0.75, not {share!r}')
        return share

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        checked = self.audit or self.overlap
        if checked and (self.reads > 1 or (self.audit and self.overlap)):
            raise ValueError("a round of single reads has an audit or an overlap; one of more reads has neither")
        if self.settle == Round.Settle.THIRD_READ and self.reads != 2 and not checked:
            raise ValueError("a third read follows two reads; with more, set majority")
        if self.settle == Round.Settle.CONSENSUS and self.panel > 1:
            raise ValueError("a consensus meeting has no panel")
        if self.reference and (self.purpose != Round.Purpose.CALIBRATION or checked):
            raise ValueError("reference cases form a calibration round, with no audit or overlap")
        if (self.explanation or self.gold) and not self.reference:
            raise ValueError("explanation and gold go with reference")
        if self.by_group and self.purpose == Round.Purpose.EVALUATION:
            raise ValueError("an evaluation round draws items singly, so that each has a known chance")
        if isinstance(self.allocation, dict):
            total = sum(self.allocation.values())
            if not self.stratify:
                raise ValueError("a typed allocation needs a field to stratify by")
            if not total or self.size not in (None, total):
                raise ValueError(f"the allocation adds up to {total:,}; it must be the size, and above 0")
            self.size = total
        return self


def second_reads(protocol: Plan | Round, size: int) -> int:
    """How many of so many single-read tasks are read again."""
    if protocol.audit:
        return audit_size(size, protocol.audit, protocol.audit_catch)
    return whole(size * (protocol.overlap or 0))

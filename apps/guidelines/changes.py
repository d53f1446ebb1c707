"""What a new version does to the answers that were given before it. Nothing here touches the database."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from apps.core.errors import Invalid
from apps.core.shapes import Name, Paragraph, Shape
from apps.guidelines.questions import Choice, Question
from apps.guidelines.questions.labels import Labelled

ANY = "*"


class Change(Shape):
    """What the coordinator says has changed."""

    change: Literal["editorial", "substantive"]
    note: Paragraph = Field("", description="For the readers, who are shown it.")
    affects: dict[Name, list[Name]] = Field(
        {}, description=f"For each question, every label that items may leave; {ANY} for any answer."
    )
    maps: dict[Name, dict[Name, Name]] = Field(
        {}, description="For each question, what a renamed or merged label is now."
    )


class Effect(BaseModel):
    after: int = 0  # the id of the version before: it bears on that one's answers, and on earlier ones
    redo_all: bool = False
    affects: dict[str, list[str]] = {}
    maps: dict[str, dict[str, str]] = {}
    dropped: list[str] = []  # questions
    recount: bool = False  # answers that differed may now agree, or the other way round

    def carry(self, answers: Mapping[str, Any]) -> dict[str, Any] | None:
        """The answers in the new version's terms, or None if they must be given again."""
        if self.redo_all:
            return None
        carried = {}
        for key, answer in answers.items():
            affected, parts = self.affects.get(key, []), answer if isinstance(answer, list) else [answer]
            marked = isinstance(answer, list) and any(isinstance(part, dict) for part in parts)
            labels = [part["label"] for part in parts] if marked else parts
            if ANY in affected or any(label in affected for label in labels):
                return None
            if key in self.maps and marked:
                answer = [mark | {"label": self.maps[key].get(mark["label"], mark["label"])} for mark in parts]
            elif key in self.maps and answer is not None:
                labels = list(dict.fromkeys(self.maps[key].get(label, label) for label in labels))
                answer = labels if isinstance(answer, list) else labels[0]
            if key not in self.dropped:
                carried[key] = answer
        return carried


def differences(old: Sequence[Question], new: Sequence[Question]) -> list[str]:
    """What has changed beyond the wording. A remark has no bearing on any label."""
    before, after = _compared(old), _compared(new)
    found = [f"the question {key!r} is new" for key in after if key not in before]
    found += [f"the question {key!r} is gone" for key in before if key not in after]
    for key in before.keys() & after.keys():
        was, now = before[key], after[key]
        if (was.scale, was.when) != (now.scale, now.when) or was.rule != now.rule:
            found.append(f"{key!r} is asked or compared in another way")
        found += [f"the label {label!r} is new" for label in _labels(now) if label not in _labels(was)]
        found += [f"the label {label!r} is gone" for label in _labels(was) if label not in _labels(now)]
    return sorted(found)


def effect(old: Sequence[Question], new: Sequence[Question], change: Change) -> Effect | None:
    """None for an editorial change. Whatever the coordinator says, an answer that could not be given now is redone."""
    found, before, after = differences(old, new), _compared(old), _compared(new)
    affects, maps = ({key: some for key, some in said.items() if some} for said in (change.affects, change.maps))
    if change.change == "editorial":
        if found or affects or maps:
            raise Invalid("not_editorial", f"This is not editorial: {(found or ['it names affected labels'])[0]}.")
        return None
    result = Effect(affects=affects, maps=maps, dropped=[key for key in before if key not in after])
    _check(result, before, after)
    if not (found or affects or _renamed(before, after)):
        raise Invalid(
            "invalid", "affects: name every label that items may leave. If none can, the change is editorial."
        )
    for key, now in after.items():
        if key not in before or getattr(before[key].when, "question", None) != getattr(now.when, "question", None):
            result.redo_all = True
            continue
        was, mapped = before[key], result.maps.get(key, {})
        lost = [label for label in _labels(was) if label not in _labels(now) and label not in mapped]
        leaving = list(dict.fromkeys([*result.affects.get(key, []), *lost]))
        result.affects[key] = [ANY] if was.scale != now.scale else leaving
        # A new label splits those that items may leave. With none named, it could take items from any.
        result.redo_all |= bool(set(_labels(now)) - {*_labels(was), *mapped.values()}) and not result.affects[key]
        result.recount |= was.rule != now.rule and not isinstance(now, Choice)
        if was.when and now.when:  # a read after which this question is now asked, or no longer, is not whole
            earlier, moved = was.when.question, result.maps.get(was.when.question, {})
            asked = (was.when.answer, now.when.answer)
            crossed = [
                one for one in _labels(before[earlier]) if (one in asked[0]) != (moved.get(one, one) in asked[1])
            ]
            result.affects[earlier] = list(dict.fromkeys([*result.affects.get(earlier, []), *crossed]))
    result.affects = {key: labels for key, labels in result.affects.items() if labels}
    return result


def _check(said: Effect, before: Mapping[str, Question], after: Mapping[str, Question]) -> None:
    for name, keys in (("affects", said.affects), ("maps", said.maps)):
        for key, labels in keys.items():
            if key not in before:
                raise Invalid("invalid", f"{name}: the current version has no question {key!r}.")
            # A label that is new has no reads to lose, so naming it does no harm.
            known = [*_labels(before[key]), *([ANY, *_labels(after.get(key))] if name == "affects" else [])]
            if unknown := [label for label in labels if label not in known]:
                raise Invalid("invalid", f"{name}.{key}: the current version has no label {unknown[0]!r}.")
    for key, labels in said.affects.items():
        renamed = [old for old, new in said.maps.get(key, {}).items() if new in labels]
        said.affects[key] = [label for label in (*labels, *renamed) if label in (ANY, *_labels(before[key]))]
    for key, mapped in said.maps.items():
        for label, target in mapped.items():
            if label in _labels(after.get(key)) or target not in _labels(after.get(key)):
                raise Invalid(
                    "invalid",
                    f"maps.{key}: map a label that is gone to one that is there, not {label!r} to {target!r}.",
                )


def _renamed(before: Mapping[str, Question], after: Mapping[str, Question]) -> bool:
    return any(_labels(before[key]) != _labels(question) for key, question in after.items() if key in before)


def _compared(questions: Sequence[Question]) -> dict[str, Question]:
    return {question.key: question for question in questions if question.compared}


def _labels(question: Question | None) -> dict[str, str]:
    return question.names if isinstance(question, Labelled) else {}

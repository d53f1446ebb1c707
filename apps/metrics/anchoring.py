"""How far suggestions pull a round's readers, by comparing its two arms."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from apps.guidelines.cells import parts_of
from apps.guidelines.models import GuidelineVersion
from apps.items.models import Item
from apps.reads.models import Read, is_text
from apps.reads.visibility import Sight
from apps.suggestions.models import Assistance, Mode, Predictor
from apps.suggestions.queries import main_question
from apps.tasks.models import Round, Task
from apps.tasks.slots import COUNTED
from doubleread.stats import share
from doubleread.stats.assistance import arm_difference
from doubleread.stats.estimates import undefined

ARM = [
    f"assignment__arm__{name}"
    for name in ("prediction__predictor", "mode", "share", "control", "prediction__answers", "prediction__guideline")
]


class Trial(NamedTuple):
    """One assignment, with its first answers and its last."""

    item: int
    shown: bool
    suggested: dict[str, Any]
    first: dict[str, Any]
    last: dict[str, Any]
    seconds: float


def _trials(sight: Sight, round: Round, versions: dict[int, GuidelineVersion]) -> dict[tuple[Any, ...], list[Trial]]:
    """Apart for each meaning, model, mode and share, since only within those were the arms drawn alike."""
    reads = sight.visible(Read.objects.filter(round=round, status__in=COUNTED, assignment__arm__isnull=False))
    if not sight.checkpoint:  # a lone read of an unfinished task would show through
        reads = reads.filter(task__fully_read_at__lte=sight.until)
    columns = ["assignment", "task__item", "guideline", "answers", "text__answers", "seconds", *ARM]
    found: dict[tuple[Any, ...], dict[Any, Trial]] = defaultdict(dict)
    last = {version.meaning: version for version in versions.values()}
    for row in reads.filter(task__aside=Task.Aside.NO).order_by("pk").values_list(*columns).iterator(5000):
        assignment, item, version, answers, words, seconds, *how, control, suggested, suggested_under = row
        guideline, answers = (
            last[versions[version].meaning],
            {key: words.get(key) if is_text(one) else one for key, one in answers.items()},
        )
        if suggested := guideline.carry(suggested, suggested_under):
            trials = found[guideline.meaning, *how]
            earlier = trials.get(assignment) or Trial(item, not control, suggested, answers, {}, 0)
            trials[assignment] = earlier._replace(last=answers, seconds=earlier.seconds + (seconds or 0))
    return {key: list(trials.values()) for key, trials in found.items()}


def _matches(guideline: GuidelineVersion, suggested: dict[str, Any], given: dict[str, Any]) -> bool:
    asked = (one for one in guideline.questions if one.compared and one.key in suggested)
    return all(one.same(one.in_order(suggested[one.key]), one.in_order(given.get(one.key))) for one in asked)


def _compared(outcomes: Any, trials: list[Trial]) -> Any:
    return arm_difference(outcomes, [one.shown for one in trials], [one.item for one in trials])


def _harm(trials: list[Trial], guideline: GuidelineVersion, round: Round, field: str) -> dict[str, Any]:
    """The accuracy lost where the model was wrong."""
    question = main_question(guideline)
    if not (field and question):
        return {"reads": 0, "accuracy_lost": undefined("It needs a hidden field with an independent answer.")}
    contents = Item.objects.filter(tasks__round=round).values_list("pk", "content").iterator(2000)
    truth = {item: question.key_for(", ".join(parts_of(content.get(field)) or ())) for item, content in contents}
    wrong = [
        one for one in trials if truth[one.item] and one.suggested.get(question.key) not in (None, truth[one.item])
    ]
    return {
        "reads": len(wrong),
        "accuracy_lost": _compared([one.last.get(question.key) != truth[one.item] for one in wrong], wrong),
    }


def anchoring(sight: Sight, use: Assistance, versions: dict[int, GuidelineVersion]) -> list[dict[str, Any]]:
    found, last = [], {version.meaning: version for version in versions.values()}
    for (meaning, model, mode, control), trials in sorted(_trials(sight, use.round, versions).items()):
        guideline, shown = last[meaning], np.array([one.shown for one in trials])
        match = np.array([_matches(guideline, one.suggested, one.last) for one in trials])
        arms = {
            name: {"reads": int(arm.sum()), "match": share(int(match[arm].sum()), int(arm.sum()))}
            for name, arm in (("shown", shown), ("hidden", ~shown))
        }
        pull = _compared(match, trials)
        figures = {
            **{"version": meaning, "model": str(Predictor.objects.get(pk=model)), "mode": mode, "control": control},
            **arms,
            "pull": pull,
            "dissent_removed": pull["value"] / (1 - match[~shown].mean())
            if pull["value"] is not None and not match[~shown].all()
            else None,
            "seconds_saved": _compared([-one.seconds for one in trials], trials),
            "harm": _harm(trials, guideline, use.round, use.reference),
        }
        if mode == Mode.AFTER:
            differed = np.array([one.shown and not _matches(guideline, one.suggested, one.first) for one in trials])
            figures["switched"] = {
                "of": int(differed.sum()),
                "share": share(int(match[differed].sum()), int(differed.sum())),
            }
        found.append(figures)
    return found

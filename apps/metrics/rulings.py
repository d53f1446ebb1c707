"""What adjudication made of the reads: who was overruled, why readers differed, and what an audit found."""

import json
from bisect import bisect_left
from typing import Any

import numpy as np

from apps.adjudication.actions import NEEDS_A_CAUSE
from apps.adjudication.models import LabelOfRecord, Ruling
from apps.guidelines.questions import Question
from apps.metrics.pairs import compared, differing, units
from apps.metrics.record import Record
from apps.metrics.table import Array, Table, as_text, looked_up, numbered, pairs
from apps.reads.queries import of_record
from apps.tasks.models import Kind, Round
from doubleread.stats import planning
from doubleread.stats.slices import clustered_share

RATES = 10_000  # the steps in which a detectable error rate is given


class Rulings:
    def __init__(self, record: Record) -> None:
        self.record, visible = (
            record,
            record.sight.visible(Ruling.objects.filter(kind__in=[*NEEDS_A_CAUSE, Kind.RECHECK])),
        )
        ints = {name: name for name in ("id", "task", "guideline")}
        self.causes = Table.load(of_record(visible.exclude(cause="")), ints=ints, texts={"cause": "cause"})
        labels = LabelOfRecord.objects.filter(task__in=visible.values("task"), created_at__lte=record.sight.until)
        ruled = labels.filter(method=LabelOfRecord.Method.ADJUDICATED)
        self.labels = Table.load(ruled, ints=ints, texts={"question": "question", "label": as_text("label")})

    def _on(self, rows: Table, meaning: int) -> Table:
        """For each task, the last of the first meaning from this one on: what was made of that meaning's reads."""
        meanings = looked_up(rows.guideline, self.record.meanings)
        order = np.lexsort((-rows.id, meanings))
        rows = rows[order[meanings[order] >= meaning]]
        return rows[np.unique(rows.task, return_index=True)[1]]

    def cause_of(self, tasks: Array, meaning: int) -> Array:
        """Empty where there is no ruling."""
        ruled = self._on(self.causes, meaning)
        found, has = np.full(len(tasks), "", object), np.isin(tasks, ruled.task)
        found[has] = ruled.each("cause", str, object)[np.searchsorted(ruled.task, tasks[has])]
        return found

    def overruled(self, reads: Table, question: Question, meaning: int) -> tuple[Array, Array]:
        """For each read, whether a ruling gave its task a label, and whether that was another one."""
        ruled = self._on(self.labels[self.labels.among("question", question.key)], meaning)
        rows = np.flatnonzero(np.isin(reads.task, ruled.task))
        on, at = reads[rows], np.searchsorted(ruled.task, reads.task[rows])
        columns = on.answers, on.guideline, ruled.label[at], ruled.guideline[at]
        _, sample, kinds = np.unique(numbered(*columns), return_index=True, return_inverse=True)

        def differs(answers: int, given_under: int, label: int, ruled_under: int) -> float:
            version = self.record.versions[ruled_under]
            carried = version.carry(reads.texts["answers"][answers], given_under) or {}
            if question.key not in carried:
                return np.nan
            return not question.same(carried[question.key], json.loads(ruled.texts["label"][label]))

        outcome = np.full(len(reads), np.nan)
        outcome[rows] = np.array(list(map(differs, *(column[sample].tolist() for column in columns))), float)[kinds]
        return ~np.isnan(outcome), outcome == 1

    def audit(self, round: Round) -> dict[str, Any]:
        """Two readers who differ are not yet an error: only a first read that a ruling found wrong is one."""
        record = self.record
        reads = record.reads[(record.reads.round == round.pk) & record.reads.among("kind", Kind.READ)]
        one, other = pairs(reads.task)  # in the order of their ids, so `one` is the first read
        alike = reads.meaning[one] == reads.meaning[other]
        one, other = one[alike], other[alike]
        first, asked = reads[one], {meaning: compared(version) for meaning, version in record.last.items()}
        wrong, settled = np.zeros(len(one), bool), ~differing(reads, one, other, asked)
        for meaning, questions in asked.items():
            own = np.flatnonzero(first.meaning == meaning)
            settled[own] |= self.cause_of(first.task[own], meaning) != ""
            for question in questions:
                wrong[own] |= self.overruled(first[own], question, meaning)[1]
        audited, errors, waiting = len(one), int(wrong.sum()), int((~settled).sum())
        rate: Any = clustered_share(wrong, units(first))
        if waiting:
            rate["high"] = clustered_share(wrong | ~settled, units(first)).get("high")
        labels = max(round.size, audited)
        detectable = bisect_left(
            range(1, RATES + 1),
            True,
            key=lambda step: planning.audit_power(labels, step / RATES, audited, round.audit_catch) >= 0.95,
        )
        return {
            "round": round.slug,
            "labels": labels,
            "audited": audited,
            "planned": round.extra_reads,
            "errors": errors,
            "awaiting_a_ruling": waiting,
            "error_rate": rate,
            "detectable_rate": (detectable + 1) / RATES if detectable < RATES else None,
        }

from apps.adjudication.models import LabelOfRecord, Ruling
from apps.reads.models import Read
from apps.tasks.models import Task


def standing(decisions):
    replaced = {decision.supersedes_id for decision in decisions}
    return [one for one in decisions if one.pk not in replaced and one.status in ("on_time", "late")]


def check_tasks(now=lambda decision: decision.answers["label"]):
    """Work out each task's state, open slots and label from its reads and rulings, and compare with what is stored.

    `now` gives a decision's label under the current guideline, or None if it no longer holds.
    """
    for task in Task.objects.prefetch_related("assignments"):
        every_read = list(Read.objects.filter(task=task))
        assignments = [one for one in task.assignments.all() if one.kind not in ("practice", "gold", "repeat")]
        made = [read for read in standing(every_read) if read.kind in ("read", "tie_break", "rework")]
        reads = [read for read in made if now(read)]
        owed = [one for one in assignments if one.kind == "rework" and one.state in ("owed", "held", "sent")]
        leased = [one for one in assignments if one.state in ("held", "sent") and one not in owed]
        done = {one.pk for one in assignments if one.state == "done"}
        rulings = [one for one in standing(list(Ruling.objects.filter(task=task))) if one.assignment_id in done]
        assert len({one.member_id for one in reads + owed}) == len(reads) + len(owed) <= task.reads_wanted
        assert done == {decision.assignment_id for decision in reads + rulings}
        assert len(owed) == task.reworks
        label = LabelOfRecord.objects.filter(task=task).order_by("pk").last()
        answers = set(map(now, reads))

        if len(reads) < task.reads_wanted or not task.reads_wanted:
            expected = ("reading", task.reads_wanted - len(reads) - len(leased) - len(owed))
            assert rulings == []
            assert label is None or (owed and (label.label, label.method) == (None, "stale"))
        elif len(answers) == 1:
            expected = ("resolved", 0)
            assert ({label.label}, leased, rulings) == (answers, [], [])
        elif rulings:
            expected = ("resolved", 0)
            (ruling,) = rulings
            assert now(ruling)
            assert (label.label, label.rulings, leased) == (now(ruling), [ruling.pk], [])
            assert ruling.member_id not in {
                read.member_id for read in every_read if read.created_at < ruling.created_at
            }
        else:
            expected = ("conflict", 1 - len(leased))
            assert (label.label, label.method) == (None, "open")
        assert (task.state, task.open_slots) == expected
        assert expected[0] == "reading" or not reads or sorted(label.reads) == sorted(read.pk for read in reads)

from apps.adjudication.models import LabelOfRecord, Ruling
from apps.reads.models import Read
from apps.tasks.models import Task


def standing(decisions):
    replaced = {decision.supersedes_id for decision in decisions}
    return [one for one in decisions if one.pk not in replaced and one.status in ("on_time", "late")]


def check_tasks():
    """Work out each task's state, open slots and label from its reads and rulings, and compare with what is stored."""
    for task in Task.objects.prefetch_related("assignments"):
        every_read = list(Read.objects.filter(task=task))
        reads, assignments = standing(every_read), task.assignments.all()
        leased = [one for one in assignments if one.state in ("held", "sent")]
        assert len({read.member_id for read in reads}) == len(reads) <= task.reads_wanted
        done = {one.pk for one in assignments if one.state == "done"}
        rulings = [one for one in standing(list(Ruling.objects.filter(task=task))) if one.assignment_id in done]
        assert done == {decision.assignment_id for decision in reads + rulings}
        label = LabelOfRecord.objects.filter(task=task).order_by("pk").last()
        answers = {read.answers["label"] for read in reads}

        if len(reads) < task.reads_wanted:
            expected = ("reading", task.reads_wanted - len(reads) - len(leased))
            assert (label, rulings) == (None, [])
        elif len(answers) == 1:
            expected = ("resolved", 0)
            assert ({label.label}, leased, rulings) == (answers, [], [])
        elif rulings:
            expected = ("resolved", 0)
            (ruling,) = rulings
            assert (label.label, label.rulings, leased) == (ruling.answers["label"], [ruling.pk], [])
            assert ruling.member_id not in {
                read.member_id for read in every_read if read.created_at < ruling.created_at
            }
        else:
            expected = ("conflict", 1 - len(leased))
            assert (label.label, label.method) == (None, "open")
        assert (task.state, task.open_slots) == expected

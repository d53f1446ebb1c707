"""Adaptive reading: the second read is bought only where the first leaves doubt."""

from apps.audit.actions import record
from apps.core.prepared import update
from apps.guidelines.models import GuidelineVersion
from apps.reads.models import Read
from apps.suggestions.models import Assistance, Prediction
from apps.suggestions.queries import chance_of, sole_question
from apps.tasks.models import Round, Task
from doubleread.stats.assistance import posterior


def _is_sure(use: Assistance, read: Read, guideline: GuidelineVersion) -> bool:
    question, prediction = (
        sole_question(guideline),
        Prediction.objects.filter(predictor=use.predictor_id, item=read.task.item_id).first(),
    )
    label = question and (guideline.carry(read.answers, read.guideline_id) or {}).get(question.key)
    predicted = prediction and guideline.carry(prediction.answers, prediction.guideline_id)
    if read.unsure or not (question and label and prediction and predicted and use.sure_at):
        return False
    prior = chance_of(label, question, predicted, prediction.confidence, prediction.probabilities)
    return prior is not None and posterior(prior, use.reader_accuracy, len(question.labels)) >= use.sure_at


def buy_a_second_read(read: Read, guideline: GuidelineVersion) -> None:
    """Before its locked task is settled."""
    task = read.task
    if task.round.steered == Round.Steered.ADAPTIVE and task.first_reads == 1 and not task.fully_read_at:
        use = Assistance.objects.get(round=task.round_id)
        if use.sure_at and not _is_sure(use, read, guideline):
            update(task, first_reads=2, reads_wanted=2, open_slots=1, priority=True, reason=Task.Reason.DOUBT)
            record("task.doubted", None, task.round.project_id, task=task.pk)

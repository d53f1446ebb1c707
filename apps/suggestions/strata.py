"""Strata by what a model predicts and how sure it is, for a sample that checks the model."""

from collections import defaultdict
from itertools import count

import numpy as np

from apps.guidelines.models import GuidelineVersion
from apps.suggestions.models import Prediction
from apps.suggestions.queries import band, main_question
from apps.tasks.pools import Numbers

NONE = "no prediction"


def by_prediction(predictor_id: int, guideline: GuidelineVersion, ids: Numbers) -> tuple[list[str], Numbers]:
    """The names of the strata, and that of each item."""
    question, names = main_question(guideline), {}
    rows = Prediction.objects.filter(predictor=predictor_id).values_list("item", "answers", "guideline", "confidence")
    for item, answers, version, confidence in rows.iterator(5000):
        if question and (label := (guideline.carry(answers, version) or {}).get(question.key)):
            names[item] = f"{label}, confidence {band(confidence)}"
    numbers = defaultdict[str, int](count().__next__)
    strata = np.array([numbers[names.get(item, NONE)] for item in ids.tolist()], np.int64)
    return list(numbers), strata

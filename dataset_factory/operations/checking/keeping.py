"""Choosing the model's answers that are right enough to keep."""

import numpy as np

from ...evaluation.error_rates import most_doubt_allowed
from ...schemas.questions import conditional_questions
from .comparison import Comparison


def right_enough(compared: Comparison, accuracy: float, usable: np.ndarray) -> np.ndarray:
    """(N, Q) for each question, the most answers that are this accurate with 95% confidence.

    Only `usable` (N, Q) answers are kept. That to a question with `only_for` is kept only where
    the answers that it depends on are given or kept.
    """
    questions = compared.vocabulary.questions
    place = {question.name: number for number, question in enumerate(questions)}
    kept, settled = np.zeros_like(compared.unchecked), np.ones_like(compared.unchecked)
    for question in [*(q for q in questions if not q.only_for), *conditional_questions(questions)]:
        number, doubt = place[question.name], compared.doubt[:, place[question.name]]
        among = settled[:, [place[name] for name in question.only_for]].all(axis=1)
        tally, limit = compared.tally(number, among), None
        if tally and not compared.why_no_figure(number, tally):
            allowed = 1 - accuracy / (1 - compared.weights[number].lost)
            limit = most_doubt_allowed(tally, allowed)
        sure = doubt <= (-1 if limit is None else limit)
        sure &= usable[:, number] | compared.has_answer[:, number]
        kept[:, number] = compared.unchecked[:, number] & among & sure
        # The sample's photos must pass as the unchecked ones do, or they wouldn't stand for them.
        since = np.any([np.zeros_like(sure), *(d.open[:, number] for d in compared.draws)], axis=0)
        settled[:, number] = (among & sure) | (compared.has_answer[:, number] & ~since)
    return kept

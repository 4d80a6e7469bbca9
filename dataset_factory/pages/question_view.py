"""Questions as the card and the report describe them."""

from typing import NamedTuple

import numpy as np

from ..schemas.answers import answered, by_option, describe_conditions, not_applicable
from ..schemas.questions import NOT_APPLICABLE, Question
from ..schemas.vocabulary import Vocabulary

_KINDS = {"one": "exactly one option", "any": "any number of options", "yes_no": "yes or no"}


class Count(NamedTuple):
    """How many `photos` have an answer, and what the vocabulary says that it means."""

    answer: str
    photos: int
    description: str


class Answers(NamedTuple):
    question: str
    rule: str
    counts: list[Count]


def rule_of(question: Question) -> str:
    """Such as "exactly one option, only for garment: t-shirt or shirt"."""
    only_for = f", only for {describe_conditions(question.only_for)}" if question.only_for else ""
    return _KINDS[question.kind] + only_for


def answer_counts(labels: np.ndarray, vocabulary: Vocabulary) -> list[Answers]:
    """For each question, how many of the rows in `labels` (N, A) have each answer."""
    ruled_out, found = not_applicable(labels, vocabulary), []
    others = {NOT_APPLICABLE: ruled_out, "unanswered": ~answered(labels, vocabulary)}
    for number, question in enumerate(vocabulary.questions):
        chosen = (by_option(labels, question)[~ruled_out[:, number]] == 1).sum(axis=0).tolist()
        counts = [
            Count(option, photos, question.descriptions.get(option, ""))
            for option, photos in zip(question.options, chosen, strict=True)
        ]
        totals = {answer: int(rows[:, number].sum()) for answer, rows in others.items()}
        counts += [Count(answer, photos, "") for answer, photos in totals.items() if photos]
        found.append(Answers(question.name, rule_of(question), counts))
    return found

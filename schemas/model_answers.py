"""Between labels and a model: what it learns from, and how its scores become answers.

`scores` are (N, A) probabilities. Those of a question with `only_for` hold on the condition that it
applies: trousers get scores for short and long sleeves too, which sum to 1.
"""

from collections.abc import Sequence

import numpy as np

from .answers import (
    answered,
    applies,
    by_option,
    complete,
    conflicts,
    exclude_condition,
    exclude_options,
    not_applicable,
    per_attribute,
    where_applicable,
)
from .questions import Question, conditional_questions
from .vocabulary import Vocabulary, positions

Groups = Sequence[Sequence[int]]


def for_training(seen_labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The labels (N, S) of the seen attributes, as a model should learn from them.

    They gain all that follows from them. Where a question doesn't apply it becomes unknown, so
    that trousers teach nothing about sleeves.
    """
    seen = positions(vocabulary.seen, vocabulary.names)
    labels = np.full((len(seen_labels), len(vocabulary.attributes)), -1, np.int8)
    labels[:, seen] = seen_labels
    return where_applicable(implied(labels, vocabulary), vocabulary)[:, seen]


def implied(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The `complete` labels, and what their answers tell about unanswered questions.

    A photo with short sleeves shows a garment that has sleeves. If a `one` question applies and
    all of its options but one are 0, that one is 1.
    """
    labels, questions = complete(labels, vocabulary), vocabulary.questions
    by_name = {question.name: question for question in questions}
    applying = applies(labels, vocabulary) == 1
    for question in reversed(conditional_questions(questions)):
        number = questions.index(question)
        out = not_applicable(labels, vocabulary)[:, number]
        applying[:, number] |= ~out & (by_option(labels, question) == 1).any(axis=1)
        exclude_condition(labels, out, question, vocabulary)
        for name, allowed in question.only_for.items():
            other = by_name[name]
            applying[:, questions.index(other)] |= applying[:, number]
            if other.kind != "any":
                rest = [option for option in other.options if option not in allowed]
                exclude_options(labels, applying[:, number], other, rest)
    for number, question in enumerate(questions):
        if question.kind == "one":
            own = labels[:, question.columns]
            last = applying[:, number] & ((own != 0).sum(axis=1) == 1)
            labels[:, question.columns] = np.where(last[:, None], own != 0, own)
    return complete(labels, vocabulary)


def decide(
    scores: np.ndarray,
    vocabulary: Vocabulary,
    thresholds: np.ndarray | float = 0.5,
    at_most_one: Groups = (),
) -> np.ndarray:
    """A model's labels (N, A) int8. They never answer a question that their other answers rule out.

    A `one` question gets its best option, and any other attribute is 1 from its threshold up. An
    attribute whose threshold is NaN is -1, and the other options of its question choose among
    themselves. `at_most_one` lists the columns of groups that `vocabulary` holds only in part.
    """
    thresholds = np.broadcast_to(thresholds, scores.shape[1])
    labels = (scores >= thresholds).astype(np.int8)
    for group in with_evidence(vocabulary.one_of_columns, thresholds):
        labels[:, group] = _best(scores[:, group])
    for group in with_evidence(at_most_one, thresholds):
        labels[:, group] &= _best(scores[:, group])
    labels[:, np.isnan(thresholds)] = -1
    return obeying_only_for(labels, vocabulary)


def obeying_only_for(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The labels, with "not applicable" in place of any answer that their others rule out."""
    if not vocabulary.only_for:
        return labels
    return np.where(per_attribute(applies(labels, vocabulary) == 0, vocabulary), 0, labels)


def with_evidence(groups: Groups, thresholds: np.ndarray) -> Groups:
    """Each group's attributes that have a threshold. One left alone would always win."""
    kept = ([column for column in group if not np.isnan(thresholds[column])] for group in groups)
    return [group for group in kept if len(group) > 1]


def _best(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])


def fill_gaps(
    given: np.ndarray, guess: np.ndarray, scores: np.ndarray, vocabulary: Vocabulary
) -> np.ndarray:
    """Labels (N, A): `given` where it is known, and elsewhere the model's labels `guess`.

    The model chooses among the answers that the given ones leave open: if short sleeves are
    given, it can't answer trousers. It never chooses an option for which `guess` is -1.
    """
    known = implied(given, vocabulary)
    if vocabulary.only_for:  # a question that the model ruled out may apply after all
        out = per_attribute(not_applicable(guess, vocabulary), vocabulary)
        guess = np.where(out, np.where(scores > 0, scores >= 0.5, -1), guess).astype(np.int8)
    filled = np.where(known >= 0, known, guess)
    for group in vocabulary.one_of_columns:
        own = known[:, group]
        possible = (own < 0) & (guess[:, group] >= 0)
        merit = np.where(possible, scores[:, group] + 2 * (guess[:, group] == 1), -np.inf)
        filled[:, group] = np.where(possible, _best(merit), own)
    if not vocabulary.only_for:
        return filled
    filled = obeying_only_for(filled, vocabulary)
    # Where no choice above agreed with a given answer, the linked questions stay as they were.
    overruled = ((given >= 0) & (filled != given)).any(axis=1)
    overruled |= (not_applicable(filled, vocabulary) != not_applicable(given, vocabulary)).any(
        axis=1, where=answered(given, vocabulary)
    )
    overruled |= conflicts(filled, vocabulary).any(axis=1)
    columns = vocabulary.linked_columns
    filled[np.ix_(overruled, columns)] = given[np.ix_(overruled, columns)]
    return filled


def confidence(scores: np.ndarray, labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) float32: the probability, by `scores`, that each answer in `labels` is right.

    It is NaN where a question is unanswered. The answer to a question with `only_for` is right
    only if the question applies, and "not applicable" is right if it doesn't.
    """
    questions = vocabulary.questions
    place = {question.name: number for number, question in enumerate(questions)}
    applying = np.ones((len(scores), len(questions)))
    for question in conditional_questions(questions):
        for name, allowed in question.only_for.items():
            chance = _chance(scores, questions[place[name]], allowed) * applying[:, place[name]]
            applying[:, place[question.name]] *= chance
    right = np.empty_like(applying)
    for number, question in enumerate(questions):
        own, present = scores[:, question.columns], labels[:, question.columns] == 1
        absent = 1 if question.kind == "one" else 1 - own
        right[:, number] = np.where(present, own, absent).prod(axis=1)
    found = np.where(not_applicable(labels, vocabulary), 1 - applying, applying * right)
    return np.where(answered(labels, vocabulary), found, np.nan).astype(np.float32)


def _chance(scores: np.ndarray, question: Question, allowed: Sequence[str]) -> np.ndarray:
    """(N,) the probability that a question has one of the `allowed` answers."""
    own = scores[:, question.columns]
    own = np.c_[own, 1 - own] if question.kind == "yes_no" else own
    own = own[:, np.isin(question.options, allowed)]
    return 1 - (1 - own).prod(axis=1) if question.kind == "any" else own.sum(axis=1).clip(0, 1)

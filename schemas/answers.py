"""Labels as answers to questions, and the rules that hold between them.

`labels` is (N, A) int8: 1 present, 0 absent and -1 unknown. Arrays of shape (N, Q) have a column
for each of `vocabulary.questions`.

"Not applicable" needs no value of its own. A question doesn't apply where the answers that its
`only_for` names rule it out, and all of its attributes are then 0: trousers have neither short nor
long sleeves. While those other questions are unanswered, it may be answered or not. A `one`
question whose options are all 0 is then "not applicable" too.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .errors import DatasetFactoryError, listing
from .questions import BETWEEN as BETWEEN
from .questions import MAYBE as MAYBE
from .questions import NO, NONE_OF_THESE, NOT_APPLICABLE, YES, Question, conditional_questions
from .vocabulary import Vocabulary

#: In an array of new labels: nothing is said about this one.
KEEP = -2


def applies(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) int8: 1 where a question applies, 0 where other answers rule it out, and -1 where
    that depends on a question that is unanswered."""
    questions = vocabulary.questions
    place = {question.name: number for number, question in enumerate(questions)}
    found = np.ones((len(labels), len(questions)), np.int8)
    for question in conditional_questions(questions):
        met = np.array(
            [
                condition_met(labels, questions[place[other]], allowed, found[:, place[other]])
                for other, allowed in question.only_for.items()
            ]
        )
        found[:, place[question.name]] = np.where((met == 0).any(axis=0), 0, met.min(axis=0))
    return found


def condition_met(
    labels: np.ndarray, question: Question, allowed: Sequence[str], applying: np.ndarray
) -> np.ndarray:
    """(N,) whether a question has one of the `allowed` answers: 1, 0, or -1 if that is unknown.

    `applying` is the question's own column of `applies`.
    """
    own, listed = by_option(labels, question), np.isin(question.options, allowed)
    has, lacks = (own[:, listed] == 1).any(axis=1), (own[:, listed] == 0).all(axis=1)
    if question.kind != "any":
        lacks |= (own[:, ~listed] == 1).any(axis=1)
    return np.select([lacks | (applying == 0), has], [0, 1], -1).astype(np.int8)


def by_option(labels: np.ndarray, question: Question) -> np.ndarray:
    """(N, K): a question's labels, with a column for each option, also for "no"."""
    own = labels[:, question.columns]
    return np.c_[own, np.where(own < 0, -1, 1 - own)] if question.kind == "yes_no" else own


def not_applicable(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) whether the answer is "not applicable"."""
    applying = applies(labels, vocabulary)
    found = applying == 0
    for number, question in enumerate(vocabulary.questions):
        if question.kind == "one" and question.only_for:
            found[:, number] |= (labels[:, question.columns] == 0).all(axis=1)
    return found & (applying != 1)


def where_applicable(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The labels, with -1 in place of "not applicable". Its 0s say nothing about the options."""
    if not vocabulary.only_for:
        return labels
    return np.where(per_attribute(not_applicable(labels, vocabulary), vocabulary), -1, labels)


def answered(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) whether a question is fully answered. "Not applicable" is an answer."""
    found = not_applicable(labels, vocabulary)
    for number, question in enumerate(vocabulary.questions):
        own = labels[:, question.columns]
        found[:, number] |= (own == 1).any(1) if question.kind == "one" else (own >= 0).all(1)
    return found


def to_answers(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) objects: each answer as text, and None where it is unknown.

    An answer is an option, "yes", "no" or "not applicable". That of an `any` question lists its
    options, as in "striped; printed", or is "none of these". "striped; printed?" says that nobody
    knows yet whether it is printed.
    """
    questions = vocabulary.questions
    texts = np.empty((len(labels), len(questions)), object)
    for number, question in enumerate(questions):
        own = np.ascontiguousarray(by_option(labels, question), np.int8)
        _, first, which = np.unique(own.view(f"V{own.shape[1]}").ravel(), True, True)
        texts[:, number] = np.array([_text(own[row], question) for row in first], object)[which]
    texts[not_applicable(labels, vocabulary)] = NOT_APPLICABLE
    return texts


def _text(own: np.ndarray, question: Question) -> str | None:
    if (own < 0).all():
        return None
    options = zip(question.options, own, strict=True)
    if question.kind == "any":
        listed = (option + MAYBE * int(label < 0) for option, label in options if label)
        return BETWEEN.join(listed) or NONE_OF_THESE
    return BETWEEN.join(option for option, label in options if label == 1) or None


def labels_for(question: Question, answer: str | None) -> np.ndarray:
    """(K,) the labels of a question's attributes for one answer, spelled as by `to_answers`."""
    own = np.zeros(len(question.columns), np.int8)
    if answer is None:
        return own - 1
    nothing = {"yes_no": NO, "any": NONE_OF_THESE}.get(question.kind)
    if answer == nothing or (answer == NOT_APPLICABLE and question.only_for):
        return own
    several = question.kind == "any" and answer not in question.options
    for option in answer.split(BETWEEN) if several else [answer]:
        if option in question.options:
            own[question.options.index(option)] = 1
        elif several and option.removesuffix(MAYBE) in question.options:
            own[question.options.index(option.removesuffix(MAYBE))] = -1
        else:
            raise DatasetFactoryError(
                f"{option!r} is no answer to {question.name!r}. "
                f"Choose from {listing(question.options, 30)}."
            )
    return own


def rule_out(labels: np.ndarray, said: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The labels, with "not applicable" stored where `said` (N, Q) is set.

    The question's attributes become 0. That would read as "no" or "none of these" while its
    condition is unanswered, so there the options that the condition lists become 0 too. With
    several unanswered conditions nobody knows which one fails, and the question stays unknown.
    Afterwards, `said & ~not_applicable(labels, vocabulary)` is where it could not be stored.
    """
    labels, questions = labels.copy(), vocabulary.questions
    for question in conditional_questions(questions):
        rows = said[:, questions.index(question)]
        if question.kind != "one":
            exclude_condition(labels, rows, question, vocabulary)
            rows = rows & (applies(labels, vocabulary)[:, questions.index(question)] == 0)
        labels[np.ix_(np.flatnonzero(rows), np.array(question.columns))] = 0
    return labels


def exclude_condition(
    labels: np.ndarray, rows: np.ndarray, question: Question, vocabulary: Vocabulary
) -> None:
    """In these rows (N,), which `question` doesn't apply to, make its one open condition fail."""
    questions, applying = vocabulary.questions, applies(labels, vocabulary)
    others = [(n, other) for n, other in enumerate(questions) if other.name in question.only_for]
    met = [condition_met(labels, q, question.only_for[q.name], applying[:, n]) for n, q in others]
    for (number, other), own in zip(others, met, strict=True):
        alone = (own < 0) & (np.sum(np.equal(met, 1), axis=0) == len(met) - 1)
        allowed = question.only_for[other.name]
        if other.kind != "yes_no":
            exclude_options(labels, rows & alone, other, allowed)
        elif len(allowed) == 1:  # "yes" or "no" would claim that `other` applies
            exclude_options(labels, rows & alone & (applying[:, number] == 1), other, allowed)


def exclude_options(
    labels: np.ndarray, rows: np.ndarray, question: Question, options: Sequence[str]
) -> None:
    """In these rows (N,), say that the answer is none of `options`, where that is still open."""
    if question.kind == "yes_no":
        columns, value = question.columns * (len(options) == 1), int(YES not in options)
    else:
        columns, value = [question.columns[question.options.index(o)] for o in options], 0
    cells = np.ix_(rows, np.array(columns, np.int64))
    labels[cells] = np.where(labels[cells] < 0, value, labels[cells])


def complete(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The labels, with the 0s that follow from them. Any value below 0 counts as unknown.

    Choosing an option of a `one` question sets its other options to 0. A question that other
    answers rule out has 0 for all of its options. No 0 or 1 is changed.
    """
    absent = np.zeros(labels.shape, bool)
    for columns in vocabulary.one_of_columns:
        absent[:, columns] = (labels[:, columns] == 1).any(axis=1, keepdims=True)
    if vocabulary.only_for:
        absent |= per_attribute(applies(labels, vocabulary) == 0, vocabulary)
    return np.where(absent & (labels < 0), 0, labels)


def updated(old: np.ndarray, new: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """The labels `old` after an edit. `new` is KEEP where the edit says nothing.

    Choosing an option sets the question's other options to 0. Clearing the chosen option makes the
    question unanswered. A question that the edit rules out becomes "not applicable", and one that
    it no longer rules out becomes unanswered. Check the result with `conflicts`.
    """
    said = new != KEEP
    labels = np.where(said, new, old)
    for columns in vocabulary.one_of_columns:
        group, unsaid = labels[:, columns], ~said[:, columns]
        group[unsaid & (new[:, columns] == 1).any(axis=1, keepdims=True)] = 0
        lost = ~(group == 1).any(axis=1) & (old[:, columns] == 1).any(axis=1)
        emptied = (group == 0).all(axis=1) & (old[:, columns] != 0).any(axis=1)
        group[unsaid & (lost | emptied)[:, None]] = -1
        labels[:, columns] = group
    questions = vocabulary.questions
    before, was_out = applies(old, vocabulary), not_applicable(old, vocabulary)
    for question in conditional_questions(questions):
        number, columns = questions.index(question), question.columns
        now, own = applies(labels, vocabulary)[:, number], labels[:, columns]
        reopened = was_out[:, number] & (now != before[:, number])
        own[~said[:, columns] & reopened[:, None]] = -1
        own[~said[:, columns] & (now == 0)[:, None]] = 0
        labels[:, columns] = own
    edited = (said & (new != old)).any(axis=1, keepdims=True)
    return np.where(edited, complete(labels, vocabulary), old)


def conflicts(labels: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) whether a question has an answer though it doesn't apply, or is a `one` question
    with several options, or with none though it applies."""
    applying = applies(labels, vocabulary)
    found = np.zeros(applying.shape, bool)
    for number, question in enumerate(vocabulary.questions):
        own = labels[:, question.columns]
        chosen = (own == 1).sum(axis=1)
        found[:, number] = (chosen > 0) & (applying[:, number] == 0)
        if question.kind == "one":
            found[:, number] |= (chosen > 1) | ((own == 0).all(axis=1) & (applying[:, number] == 1))
    return found


def explain_conflicts(labels: np.ndarray, vocabulary: Vocabulary) -> Iterator[tuple[int, str]]:
    """Each of the `conflicts`, as its row and the words for a message."""
    questions = vocabulary.questions
    for row, number in np.argwhere(conflicts(labels, vocabulary)).tolist():
        question, one = questions[number], labels[row : row + 1]
        given = _text(by_option(one, question)[0], question)
        if applies(one, vocabulary)[0, number] == 0:
            rule = f"is only for {describe_conditions(question.only_for)}"
        else:
            rule = f"needs exactly one of {listing(question.options, 4)}"
        yield row, f"{question.name!r} {rule}, but has {repr(given) if given else 'none'}"


def describe_conditions(only_for: Mapping[str, Sequence[str]]) -> str:
    """Such as "garment: t-shirt or shirt, and worn: yes"."""
    return ", and ".join(f"{name}: {' or '.join(allowed)}" for name, allowed in only_for.items())


def per_attribute(values: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, A) from (N, Q): each attribute gets the value of its question."""
    owner = np.empty(len(vocabulary.attributes), np.int64)
    for number, question in enumerate(vocabulary.questions):
        owner[question.columns] = number
    return values[:, owner]


def per_question(marked: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """(N, Q) from (N, A) booleans: whether any attribute of a question is marked."""
    return np.stack([marked[:, q.columns].any(axis=1) for q in vocabulary.questions], axis=1)

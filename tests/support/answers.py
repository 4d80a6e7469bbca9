"""Labels from answers in words."""

import numpy as np

from dataset_factory.schemas.answers import NOT_APPLICABLE, complete, labels_for, rule_out


def from_answers(answers, vocabulary):
    """Labels (N, A) for the texts (N, Q) of `to_answers`."""
    labels = np.full((len(answers), len(vocabulary.attributes)), -1, np.int8)
    for question, texts in zip(vocabulary.questions, answers.T, strict=True):
        for text in set(texts):
            labels[np.ix_(texts == text, question.columns)] = labels_for(question, text)
    return complete(rule_out(labels, answers == NOT_APPLICABLE, vocabulary), vocabulary)

"""A vocabulary as the questions that a person is asked about a photo."""

from typing import NamedTuple

from .vocabulary import Vocabulary

#: The answer that makes all of a question's attributes absent. No answer leaves them unknown.
NONE_OF_THESE = "none of these"


class Question(NamedTuple):
    """Which of the attributes in `columns` a photo has. With `single`, it has exactly one."""

    title: str
    columns: list[int]
    single: bool


def questions(vocabulary: Vocabulary) -> list[Question]:
    """One for each `one_of` group, and one for each part's other attributes."""
    groups = vocabulary.one_of_columns
    asked = [
        Question(_title(vocabulary, columns, "Which one"), columns, True) for columns in groups
    ]
    grouped = {column for columns in groups for column in columns}
    by_topic: dict[str | None, list[int]] = {}
    for column in range(len(vocabulary.attributes)):
        if column not in grouped:
            by_topic.setdefault(_topic(vocabulary, column), []).append(column)
    return asked + [Question(t or "Attributes", columns, False) for t, columns in by_topic.items()]


def _topic(vocabulary: Vocabulary, column: int) -> str | None:
    attribute = vocabulary.attributes[column]
    topic, separator, _ = attribute.name.partition("::")
    return topic if separator else attribute.part


def _title(vocabulary: Vocabulary, columns: list[int], otherwise: str) -> str:
    topics = {_topic(vocabulary, column) for column in columns}
    return (len(topics) == 1 and topics.pop()) or otherwise

"""How right a model's answers are, as `accuracy` returns it and the card says it."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

from .errors import counted
from .record import Record
from .result import Result, lines, text_table
from .vocabulary import Vocabulary

#: The key of the stored figures among a config's results.
ACCURACY = "accuracy"
_MISTAKES = "commonest mistakes"
_TOTALS = {"photos", "overall", "dataset"}


class Share(Record):
    """The share of some answers that are right, with its 95% interval, from `checked` answers."""

    accuracy: float | None = None
    low: float | None = None
    high: float | None = None
    checked: int = 0

    @property
    def percent(self) -> str:
        """Such as "91%". Only a share that is exactly 1 is rounded to 100%."""
        if self.accuracy is None:
            return "-"
        return f"{self.accuracy:.0%}" if not 0.995 <= self.accuracy < 1 else "over 99%"

    @property
    def interval(self) -> str:
        """Such as "84% to 96%", rounded outward."""
        if self.low is None or self.high is None:
            return "-"
        return f"{math.floor(100 * self.low)}% to {math.ceil(100 * self.high)}%"

    def __str__(self) -> str:
        if self.accuracy is None:
            return "-"
        return f"{self.percent} ({self.interval}, of {self.checked:,})"


class Confusion(Record):
    """The model answered `guess` for `count` photos of the sample whose answer is `answer`."""

    answer: str
    guess: str
    count: int


class QuestionAccuracy(Share):
    """The model's answers to one question, on the `unchecked` photos that have no given answer.

    Args:
        reason: Why there is no figure, if there is none.
        cannot_tell: The sample's photos on which nobody could answer the question. The figure is
            of the photos on which somebody could.
        gaps: The photos whose answer the figure needs and lacks: skipped ones, and those that the
            sample couldn't reach. The interval holds whether they are all right or all wrong.
        to_halve: About how many more checked photos would halve the interval.
        precision, recall: Of "yes", for a yes-or-no question.
    """

    unchecked: int = 0
    reason: str | None = None
    cannot_tell: int = 0
    gaps: int = 0
    to_halve: int | None = None
    confusions: tuple[Confusion, ...] = ()
    precision: Share | None = None
    recall: Share | None = None


class Accuracy(Record, Result):
    """Where a dataset stands.

    Args:
        config: The model's config.
        to_label: The sample's photos that still need answers, in the order to answer them.
        skipped: The sample's photos that were passed over.
        photos: The sample's photos that count toward the figures.
        overall: All of the model's answers to the questions that have a figure.
        dataset: Those and the given answers together, if the given ones are right.
        next: The best next step toward a dataset that is `target` right. To "teach" is to answer
            what `suggest` names, and to "check" is to answer where the model is least sure.
        advice: That step, as a sentence.
        answers_left: About how many more answers it takes to show that the target is met.
    """

    config: str | None = None
    questions: dict[str, QuestionAccuracy] = {}
    to_label: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    photos: int = 0
    overall: Share = Share()
    dataset: Share = Share()
    target: float = 0.95
    next: Literal["sample", "teach", "check", "done"] = "sample"
    advice: str = ""
    answers_left: int | None = None

    def to_stored(self, vocabulary: Vocabulary) -> dict[str, Any]:
        """The figures for the manifest. They name no photo, and each question by an attribute."""
        questions = [
            {"attribute": question.attributes[0]}
            | self.questions[question.name].model_dump(mode="json", exclude={"confusions"})
            for question in vocabulary.questions
        ]
        return self.model_dump(mode="json", include=_TOTALS) | {"questions": questions}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], vocabulary: Vocabulary) -> Self:
        names = {a: question.name for question in vocabulary.questions for a in question.attributes}
        entries = [dict(entry) for entry in stored["questions"] if entry["attribute"] in names]
        questions = {names[entry.pop("attribute")]: entry for entry in entries}
        return cls.model_validate({key: stored[key] for key in _TOTALS} | {"questions": questions})

    def table_rows(self) -> object:
        return [{"question": name, **found.model_dump()} for name, found in self.questions.items()]

    @property
    def sentence(self) -> str:
        """The overall figure in plain words, or that there is none."""
        asked = [found for found in self.questions.values() if found.unchecked]
        if self.overall.accuracy is None:
            if self.questions and not asked:
                return "The model answers nothing that isn't given already."
            return "Nobody has measured yet how many of the model's answers are right."
        measured = sum(found.accuracy is not None for found in asked)
        which = f" to {measured} of the {len(asked)} questions" if measured < len(asked) else ""
        about = "" if self.overall.percent.startswith("over") else "about "
        return (
            f"Of the model's answers{which}, {about}{self.overall.percent} are right "
            f"({self.overall.interval}, with 95% confidence), going by "
            f"{counted(self.overall.checked, 'answer')} on "
            f"{counted(self.photos, 'photo')} that were drawn at random and checked."
        )

    def table(self, blank: str = "-") -> tuple[list[str], list[list[str]]]:
        """The header, and a row for each question that has a figure. No column is empty."""
        rows = [
            {
                "question": name,
                "right": found.percent,
                "95% interval": found.interval,
                "checked": f"{found.checked:,}",
                "can't tell": f"{found.cannot_tell:,}" if found.cannot_tell else "-",
                "precision of yes": str(found.precision or "-"),
                "recall of yes": str(found.recall or "-"),
                _MISTAKES: "; ".join(
                    f"{c.answer} taken for {c.guess} ({c.count})" for c in found.confusions
                )
                or "-",
            }
            for name, found in self.questions.items()
            if found.accuracy is not None
        ]
        header = [key for key in (rows or [{}])[0] if any(row[key] != "-" for row in rows)]
        return header, [[blank if row[k] == "-" else row[k] for k in header] for row in rows]

    def describe(self, sample: int | None = None, out: object = None) -> str:
        header, rows = self.table()
        mistakes = []
        if _MISTAKES in header:  # too long for a terminal's table
            header, mistakes = header[:-1], [(row[0], row.pop()) for row in rows]
        found = list(self.questions.values())
        reasons: dict[str, list[str]] = {}
        for name, question in self.questions.items():
            if question.reason and question.unchecked and (rows or question.checked):
                reasons.setdefault(question.reason, []).append(name)
        halve = sorted(question.to_halve for question in found if question.to_halve)
        gaps = max((q.gaps for q in found if q.accuracy is not None), default=0)
        return lines(
            self.sentence,
            bool(rows) and f"\n{text_table(header, rows)}\n",
            *(f"Mistakes in {name}: {text}" for name, text in mistakes if text != "-"),
            *(f"No figure for {', '.join(names)}: {why}" for why, names in reasons.items()),
            "can't tell" in header
            and 'The figures leave out photos where the answer is blank or "can\'t tell".',
            gaps
            and f"The intervals are wider for {counted(gaps, 'photo')} that the sample skipped or "
            "couldn't reach.",
            bool(halve)
            and f"About {counted(halve[len(halve) // 2], 'more photo')} in the sample would halve "
            "the intervals.",
            self.dataset.accuracy is not None
            and f"With the given answers, the dataset is {self.dataset.percent} right "
            f"({self.dataset.interval}).",
            self.advice,
            bool(out and self.to_label) and f"{out} has a row for each.",
            *(self.to_label if sample and not out else ()),
        )

"""What the page asks the server to do.

An answer is text, as `schemas.answers.to_answers` spells it, or `CANNOT_TELL`. None stands for a
question that has no answer yet.
"""

from typing import Annotated, Literal

from pydantic import Field

from ..schemas.record import Record

CANNOT_TELL = ""

Name = Annotated[str, Field(min_length=1, max_length=64)]
Share = Annotated[float, Field(ge=0, le=1)]


class PhotoAnswers(Record):
    """New answers about one photo.

    Args:
        id: The photo.
        answers: By question.
        seen: The answers that the page showed. If one has changed since, nothing is stored.
        points: By attribute, where it is in the photo. These replace its earlier points.
        skip: Keep the photo out of the queues, until it gets an answer.
    """

    id: str
    answers: dict[str, str] = {}
    seen: dict[str, str | None] = {}
    points: dict[str, list[tuple[Share, Share]]] = {}
    skip: bool = False


class Answer(Record):
    """One action of the user. `place` is where the page was, and where undo returns to."""

    kind: Literal["answer"]
    id: Name
    tab: Name
    place: str = Field(default="", max_length=4000)
    photos: list[PhotoAnswers] = Field(min_length=1, max_length=1000)


class Reverse(Record):
    """Undo or redo the action with the id `action`."""

    kind: Literal["undo", "redo"]
    id: Name
    tab: Name
    action: Name


Request = Annotated[Answer | Reverse, Field(discriminator="kind")]

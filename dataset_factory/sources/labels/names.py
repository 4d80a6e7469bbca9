"""Which attribute or question of a vocabulary a label file means by a name."""

from collections.abc import Iterable
from difflib import get_close_matches

from ...schemas.errors import DatasetFactoryError, listing
from ...schemas.questions import NO, YES, Question
from ...schemas.vocabulary import Vocabulary
from .cells import bare, label_value, tidy


class NameIndex:
    """A vocabulary's attributes and questions by name, whatever its case and separators.

    `new_names` says whether files may add names, and is None where the user has no such option.
    """

    def __init__(self, vocabulary: Vocabulary | None, new_names: bool | None = None) -> None:
        self.is_open = vocabulary is None or bool(new_names)
        self.if_new = "" if new_names is None else " If it is new, give `new_names=True`."
        self.questions = vocabulary.questions if vocabulary else ()
        self._question_of = {name: q for q in self.questions for name in q.attributes}
        self._exact = {tidy(name): name for name in self._question_of}
        self._by_heading = {bare(q.name): q for q in self.questions}
        self._loose: dict[str, set[str]] = {}
        self._options: dict[str, set[str]] = {}
        for a in vocabulary.attributes if vocabulary else ():
            pair = (f"{a.part}{a.adjective}", f"{a.adjective}{a.part}") if a.compound else ()
            for name in (a.name, *pair):
                self._loose.setdefault(bare(name), set()).add(a.name)
            self._options.setdefault(bare(a.name.partition("::")[2]), set()).add(a.name)

    def __bool__(self) -> bool:
        return bool(self._exact)

    def get(self, name: str) -> str | None:
        """The attribute that `name` means, if just one fits. A pair's words may be swapped."""
        if name in self._question_of:
            return name
        return self._exact.get(tidy(name)) or _only(self._loose.get(bare(name), ()))

    def tag(self, name: str) -> str | None:
        """As `get`, and `red` also means `colour::red` if no other question has that option."""
        return self.get(name) or _only(self._options.get(bare(name) or "::", ()))

    def question(self, heading: str) -> Question | None:
        """The question that a column with this heading answers."""
        if (name := self.get(heading)) and self._question_of[name].kind == "yes_no":
            return self._question_of[name]
        return None if name else self._by_heading.get(bare(heading))

    def option(self, question: Question, text: str) -> str | None:
        """The attribute of the option that `text` means. `TRUE` and `1` mean an option `yes`."""
        word = {1: YES, 0: NO, None: None}.get(label_value(text))
        for option in (text, tidy(text), word):
            if option in question.options:
                return question.attributes[question.options.index(option)]
        names = (self.get(f"{question.name}::{text}"), self.get(text))
        return next((name for name in names if name in question.attributes), None)

    def are_rivals(self, one: str, other: str) -> bool:
        """Whether both are options of a question that has exactly one answer."""
        question = self._question_of.get(self.get(one) or "")
        return bool(question and question.kind == "one" and self.get(other) in question.attributes)

    def match(self, names: Iterable[str], where: object, remedy: str = "") -> list[str]:
        """The attribute for each of `names`, which `where` holds."""
        found = [(name, self.get(name)) for name in names]
        if unknown := list(dict.fromkeys(name for name, known in found if not known)):
            raise DatasetFactoryError(
                f"{where} names attributes that the vocabulary lacks: "
                f"{listing(map(repr, unknown))}.{nearest(unknown[0], self._exact)} {remedy}".strip()
            )
        return [known for _, known in found if known]


def nearest(name: str, among: Iterable[str]) -> str:
    """A sentence that suggests the most similar name, or "" if none is close."""
    return "".join(f" Is {near!r} meant?" for near in get_close_matches(name, list(among), 1, 0.75))


def _only(names: Iterable[str]) -> str | None:
    return found[0] if len(found := list(names)) == 1 else None

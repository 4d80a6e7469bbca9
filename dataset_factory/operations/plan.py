"""Which attributes to label, so that all the others can be synthesized."""

from dataclasses import dataclass
from pathlib import Path

from ..annotators.plan import Planner
from ..folder import FolderLike
from ..hub.access import open_dataset
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result, lines, text_table
from ..schemas.vocabulary import Vocabulary
from ..sources.vocabulary.reading import read_vocabulary

_FILE_SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv")


@dataclass(frozen=True)
class Planned:
    """An attribute to label. It is `seen` if the vocabulary says that it is labelled already."""

    name: str
    adjective: str | None
    part: str | None
    seen: bool


@dataclass(frozen=True)
class Plan(Result, rows="label"):
    """Once those in `label` are labelled, those in `synthesize` need no labels.

    `minimum` is the smallest budget that would do. The attributes in `unplanned` lack an adjective
    or a part, so they can't be synthesized and are outside the budget.
    """

    label: tuple[Planned, ...]
    synthesize: tuple[str, ...]
    unplanned: tuple[str, ...]
    minimum: int

    def describe(self) -> str:
        rows = ([a.name, a.adjective, a.part, "yes" if a.seen else "no"] for a in self.label)
        more = len(self.unplanned)
        return lines(
            text_table(["attribute", "adjective", "part", "seen already"], rows),
            f"\nLabel these {len(self.label)} attributes, and the other {len(self.synthesize)} "
            f"can be synthesized. The smallest budget is {self.minimum}.",
            more and f"{more} more lack an adjective or a part, and need their own labels.",
        )


def plan(
    source: FolderLike | Vocabulary,
    *,
    budget: int | None = None,
    times: int = 2,
    keep_seen: bool = False,
    config: str = DEFAULT,
) -> Plan:
    """Say which attributes to label, to synthesize the rest.

    The choice includes each adjective and each part `times` times. Without a `budget`, it is as
    small as possible.

    Args:
        source: A vocabulary, its file, a dataset folder or a Hub id.
        budget: How many attributes to label.
        times: How often each adjective and part is labelled.
        keep_seen: Include the attributes that have labels already.
        config: The config whose attributes are meant, if `source` is a dataset.

    Command (Label):
        dataset-factory plan SOURCE

    Example:
        >>> [a.name for a in plan("vocabulary.yaml", budget=32).label]
    """
    vocabulary = _vocabulary(source, config)
    planner = Planner(vocabulary, times, vocabulary.seen if keep_seen else ())
    chosen = vocabulary.with_seen(planner.choose(budget))
    return Plan(
        label=tuple(
            Planned(a.name, a.adjective, a.part, a.seen)
            for a in vocabulary.select(chosen.seen).attributes
        ),
        synthesize=chosen.novel,
        unplanned=tuple(a.name for a in vocabulary.attributes if not a.compound),
        minimum=planner.minimum,
    )


def _vocabulary(source: FolderLike | Vocabulary, config: str) -> Vocabulary:
    if isinstance(source, Vocabulary):
        return source
    path = Path(source).expanduser()
    if path.is_file() or (path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir()):
        return read_vocabulary(path)
    return open_dataset(source).manifest.vocabulary_of(config)

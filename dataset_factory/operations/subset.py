"""`subset`: a new dataset of some of a dataset's photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..editing import create
from ..folder import Editor, Folder, FolderLike
from ..folder.annotated import ANNOTATOR_FILE
from ..folder.edits.rows import forget_missing_rows
from ..folder.layout import EDITED_ROWS, absolute
from ..folder.linking import link_like
from ..folder.object_photos import copy_photos, drop_photos
from ..folder.objects import photo_list, photo_of_rows
from ..hub.access import open_dataset
from ..hub.copying import copy_files
from ..hub.fingerprints import FINGERPRINTS
from ..parallel.progress import bar, note
from ..schemas.errors import DatasetFactoryError, check_seed, counted, listing
from ..schemas.manifest import DEFAULT, Manifest
from ..schemas.questions import NOT_APPLICABLE
from ..schemas.result import Result, lines
from .curation.choosing_rows import Answers, Conditions, balanced


@dataclass(frozen=True)
class Subset(Result):
    """The new dataset at `path` has so many `photos`, and the labels of these `configs`.

    With `balance`, `answers` counts the photos that have each answer to that question.
    """

    path: Path
    photos: int
    configs: list[str]
    answers: dict[str, int]
    unit: str = "photo"

    def __fspath__(self) -> str:
        return str(self.path)

    def describe(self) -> str:
        return lines(
            f"Wrote {counted(self.photos, self.unit)} to {self.path}, with the answers of "
            f"{listing(self.configs)}.",
            *(f"  {answer}: {count:,}" for answer, count in self.answers.items()),
        )


def subset(
    path: FolderLike,
    out: str | Path,
    *,
    where: Sequence[str] | dict[str, Any] = (),
    balance: str | None = None,
    count: int | None = None,
    config: str = DEFAULT,
    seed: int = 0,
) -> Subset:
    """Write a new dataset of the photos with certain answers, or as many of each answer.

    Photos keep their ids, splits and kept columns. The new dataset has the given answers, and
    those of `config`. It has no results, since those were measured on other photos.

    Args:
        path: A dataset folder or a Hub id.
        out: A new or empty folder.
        where: QUESTION=ANSWER, such as colour=red. A photo needs one of the answers that are given
            for each question. An empty answer means unanswered. `class`, `split` and kept
            columns work too.
        balance: Take equally many photos for each answer to this question.
        count: Take at most this many photos, at random.
        config: Go by this config's answers, such as those of a model.
        seed: Draws the photos.

    Command (Curate):
        dataset-factory subset DIR OUT

    Example:
        >>> subset("shoes", "boots", where={"kind": "boots"}, balance="colour").answers
        {'black': 31, 'brown': 31}
    """
    check_seed(seed)
    if count is not None and count < 1:
        raise DatasetFactoryError(f"`count` must be 1 or more; got {count}.")
    if not (where or balance or count):
        raise DatasetFactoryError("Say which photos to take, with `where`, `balance` or `count`.")
    folder = open_dataset(path)
    folder.manifest.require_fresh([config], results=False)
    answers = Answers(folder, config)
    conditions = answers.conditions(where)
    shuffled = np.random.default_rng(seed).permutation(len(answers.ids))
    order = shuffled[answers.matching(conditions)[shuffled]]
    groups = {} if balance is None else _groups(answers, balance, order, conditions)
    if not len(order) or (balance is not None and not groups):
        models = [name for name, own in folder.manifest.configs.items() if "scores" in own.columns]
        hint = f" To go by a model's answers, give `config`: {listing(models)}." if models else ""
        raise DatasetFactoryError(
            f"No photo has such answers in {config!r}.{hint if config == DEFAULT else ''}"
        )
    rows = balanced(list(groups.values()), count) if groups else order[:count].tolist()
    if count is not None and len(rows) < count:
        rarest = next(iter(groups), None)
        cause = f", since only {len(groups[rarest]):,} have the answer {rarest!r}" if rarest else ""
        note(f"The subset has {len(rows):,} photos and not {count:,}{cause}.")
    whole = counted(len(answers.ids), folder.manifest.unit)
    story = _story(len(rows), whole, conditions, balance, config)
    configs = _write(folder, out, answers.ids[rows].tolist(), config, story)
    counts = {answer: int(np.isin(own, rows).sum()) for answer, own in sorted(groups.items())}
    return Subset(absolute(out), len(rows), configs, counts, folder.manifest.unit)


def _groups(
    answers: Answers, question: str, order: np.ndarray, conditions: Conditions
) -> dict[str, list[int]]:
    """For each answer, the rarest first, those of the rows `order` that have it, in that order.

    Unanswered photos, and those that the question doesn't apply to, count only if `where` asks.
    """
    having = answers.rows_by_answer(question)
    wanted = conditions.get(question) or [a for a in having if a not in ("", NOT_APPLICABLE)]
    groups = {answer: order[np.isin(order, having[answer])].tolist() for answer in wanted}
    if (lacking := [a for a, rows in groups.items() if not rows]) and len(lacking) < len(groups):
        note(f"The balance leaves out these answers, which no photo has: {listing(lacking)}.")
    by_size = sorted(groups.items(), key=lambda group: len(group[1]))
    return {answer: rows for answer, rows in by_size if rows}


def _story(photos: int, of: str, conditions: Conditions, balance: str | None, config: str) -> str:
    """How the photos were chosen, for the card. It names no answer: a column's may be private."""
    ways = [f"chosen by {listing(conditions)}"] * bool(conditions)
    ways += [f"balanced by {balance}"] * bool(balance)
    how = f"{' and '.join(ways)}, going by the answers in {config}" if ways else "drawn at random"
    return f"A subset of {photos:,} of the {of}, {how}."


def _write(folder: Folder, out: str | Path, ids: list[str], config: str, story: str) -> list[str]:
    manifest, description = folder.manifest, f"{folder.manifest.source.description} {story}"
    names = list(dict.fromkeys([DEFAULT, *_with_inputs(manifest, config)]))
    empty = manifest.replace(
        source=manifest.source.replace(description=description.strip()),
        assets={role: file for role, file in manifest.assets.items() if role == FINGERPRINTS},
        configs={},
        history=(),
    )
    with create(out, empty) as editor:
        copy_files(folder, empty.files.values(), editor)
        if manifest.of_objects:
            photos = photo_of_rows(folder)
            copy_photos(folder, editor, wanted := {photos[row] for row in ids}, embed=False)
            drop_photos(editor, {*photo_list(folder)["id"].to_pylist()} - wanted)
        else:
            link_like(editor, folder, ids)
        for name in names:
            _copy_config(folder, editor, name, ids)
        forget_missing_rows(editor)
        editor.summarize(DEFAULT, _own_matrix(folder, DEFAULT))
    return names


def _with_inputs(manifest: Manifest, config: str) -> Iterator[str]:
    """A config, after all those that it was made from."""
    for name in manifest.revisions(manifest.config(config).inputs):
        yield from _with_inputs(manifest, name)
    yield config


def _copy_config(folder: Folder, editor: Editor, name: str, ids: list[str]) -> None:
    record = folder.manifest.config(name)

    def rows() -> Iterator[tuple[str, pa.Table]]:
        with bar(f"Copying {name}", len(ids)) as advance:
            for split, files in record.splits.items():
                for table in chain.from_iterable(folder.shard(file, ids=ids) for file in files):
                    yield split, table
                    advance(len(table))

    later = "" if name == DEFAULT else " That was before this subset was taken."
    editor.add_config(
        name,
        rows(),
        record.provenance.replace(description=record.provenance.description + later),
        attributes=record.attributes,
        seen_attributes=record.seen_attributes,
        matrix=_own_matrix(folder, name),
        extras={
            role: folder.path(file).read_bytes()
            for role, file in record.extras.items()
            if role in (ANNOTATOR_FILE, EDITED_ROWS)
        },
        uses=record.inputs,
    )


def _own_matrix(folder: Folder, name: str) -> np.ndarray | None:
    return folder.class_matrix(name) if folder.manifest.config(name).own_matrix else None

"""`vocabulary`: print a dataset's questions, or change them by an edited file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..editing import edit
from ..folder import Folder, FolderLike
from ..folder.edits.step import Step
from ..folder.edits.vocabulary import change_vocabulary, is_designed
from ..hub.access import open_dataset
from ..schemas.answers import to_answers
from ..schemas.errors import DatasetFactoryError, counted, listing
from ..schemas.manifest import DEFAULT
from ..schemas.result import Result
from ..schemas.revising import carried_over, lost_answers
from ..schemas.vocabulary import Vocabulary
from ..sources.vocabulary.reading import read_vocabulary
from ..sources.vocabulary.writing import editable_yaml, written_order
from .curation.outcome import Edit, outcome


@dataclass(frozen=True)
class VocabularyFile(Result):
    """A dataset's `vocabulary`, and the `text` of its file."""

    vocabulary: Vocabulary
    text: str

    def describe(self) -> str:
        return self.text.removesuffix("\n")


def vocabulary(
    path: FolderLike, file: str | Path | None = None, *, drop: bool = False
) -> VocabularyFile | Edit:
    """Print the vocabulary file, or apply an edited one.

    The file may add, drop and reorder questions and options, and change descriptions and
    `only_for`. That is one edit, which `undo` takes back. To change a name and keep its answers,
    use `rename`.

    Args:
        path: The dataset folder.
        file: The edited vocabulary file. Without it, the present one is printed.
        drop: Go on even if given answers are lost, such as those of a dropped option.

    Command (Curate):
        dataset-factory vocabulary DIR [FILE]

    Example:
        >>> Path("questions.yaml").write_text(vocabulary("clothes").text + "  scarf:\\n")
        >>> vocabulary("clothes", "questions.yaml").summary
        "Added the question 'scarf'"
    """
    if file is None:
        present = open_dataset(path).manifest.vocabulary
        return VocabularyFile(present, editable_yaml(present))
    with edit(path) as editor:
        step, old = Step(editor), editor.manifest.vocabulary_of(DEFAULT)
        new = _fitted(read_vocabulary(file, old.names), old, is_designed(editor.folder))
        if not (changes := list(_changes(old, new))):
            return outcome(editor.manifest, None)
        lost, losses = _losses(editor.folder, old, new)
        if losses and not drop:
            raise DatasetFactoryError(
                f"{file} has {'; '.join(changes)}. That would erase {listing(losses)}, so nothing "
                "was changed. To keep answers under another name, use `dataset-factory rename DIR "
                "OLD NEW`, with --merge if NEW exists. To erase them, give `drop=True`."
            )
        change_vocabulary(step, new)
        summary = "; ".join([*changes, *([f"erased {listing(losses)}"] if losses else [])])
        photos = int(lost.any(axis=1).sum())
        entry = step.finish("vocabulary", summary[0].upper() + summary[1:], photos)
    return replace(outcome(editor.manifest, entry), erased=int(lost.sum()))


def _fitted(new: Vocabulary, old: Vocabulary, designed: bool) -> Vocabulary:
    """The file's vocabulary, with what the dataset knows and the file doesn't say."""
    if new.keypoints not in ((), old.keypoints):
        raise DatasetFactoryError("`keypoints` can't be changed, since every photo has them all.")
    known = {attribute.name: attribute for attribute in old.attributes}
    staying, printed = dict.fromkeys(n for n in new.names if n in known), written_order(old)
    # A file can't show every order of columns. Unless the user has moved something, it stays.
    if designed or (
        printed != list(old.names) and [*staying] == [n for n in printed if n in staying]
    ):
        stored = [name for name in old.names if name in staying]
        new = new.select([*stored, *(name for name in new.names if name not in known)])
    if not new.seen:
        new = new.with_seen(name for name in staying if known[name].seen)
    sides = ("adjective", "part", "group")
    pairs = [
        a
        if a.part or a.name not in known
        else a.replace(**known[a.name].model_dump(include={*sides}))
        for a in new.attributes
    ]
    if _layout(new.replace(attributes=pairs, only_for={})) == _layout(new):
        new = new.replace(attributes=pairs)
    parts = new.part_keypoints or old.part_keypoints
    return new.replace(keypoints=old.keypoints, part_keypoints=parts)


def _layout(words: Vocabulary) -> list[object]:
    return [(question.name, question.kind, question.options) for question in words.questions]


def _changes(old: Vocabulary, new: Vocabulary) -> Iterator[str]:
    """What differs, in words. Nothing if the two are the same."""
    before, after = ({q.name: q for q in words.questions} for words in (old, new))
    shared = [(before[name], after[name]) for name in after if name in before]
    found = False
    for verb, own, other in (("added", after, before), ("dropped", before, after)):
        questions = [name for name in own if name not in other]
        options = [
            attribute
            for name in own.keys() - set(questions)
            for attribute in own[name].attributes
            if attribute not in other[name].attributes
        ]
        for what, names in (("question", questions), ("option", sorted(options))):
            if names:
                found = True
                yield f"{verb} the {what}{'s' * (len(names) > 1)} {listing(map(repr, names))}"
    aspects = {
        "only_for": [b.name for a, b in shared if a.only_for != b.only_for],
        "the number of answers": [b.name for a, b in shared if {a.kind, b.kind} == {"one", "any"}],
        "the descriptions": [
            b.name
            for a, b in shared
            if any(
                a.descriptions.get(o) != b.descriptions.get(o) for o in {*a.options} & {*b.options}
            )
        ],
    }
    for aspect, names in aspects.items():
        if names:
            found = True
            yield f"changed {aspect} of {listing(map(repr, names))}"
    if old.subject != new.subject:
        yield "changed the subject"
    elif not found and old.replace(one_of=sorted(old.one_of)) != new.replace(
        one_of=sorted(new.one_of)
    ):
        yield "changed the order or the details of the attributes"


def _losses(folder: Folder, old: Vocabulary, new: Vocabulary) -> tuple[np.ndarray, list[str]]:
    """(N, Q) the given answers that the new vocabulary has no room for, and the same in words."""
    labels = folder.labels(DEFAULT).attributes
    lost = lost_answers(labels, carried_over(labels, old, new, {}), old, new, {})
    if lost.any() and is_designed(folder):
        raise DatasetFactoryError("The file would erase labels that the dataset's classes define.")
    texts, losses = to_answers(labels, old), []
    for number in np.flatnonzero(lost.any(axis=0)):
        counts = Counter(text or "partly answered" for text in texts[lost[:, number], number])
        kinds = listing((f"{text}: {count:,}" for text, count in counts.most_common()), 4)
        name = old.questions[number].name
        losses.append(f"{counted(counts.total(), 'answer')} to {name!r} ({kinds})")
    return lost, losses

"""`rename`: another name for a question, an option or a class."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Literal

from pydantic import ValidationError

from ..editing import edit
from ..folder import FolderLike
from ..folder.edits.names import rename_attributes, rename_class
from ..folder.edits.step import Step
from ..folder.edits.vocabulary import change_vocabulary
from ..schemas.errors import DatasetFactoryError, check_choice, counted, listing
from ..schemas.manifest import DEFAULT, HistoryEntry, Manifest, Renaming
from ..schemas.questions import SEPARATOR, Question, name_problem, option_problem, question_problem
from ..schemas.record import explain
from ..schemas.revising import renamed
from ..schemas.vocabulary import Vocabulary
from .curation.outcome import Edit, outcome


def rename(
    path: FolderLike,
    old: str,
    new: str,
    *,
    kind: Literal["attribute", "question", "class"] | None = None,
    merge: bool = False,
) -> Edit:
    """Rename an option, a question or a class, or merge two options.

    The name changes in every config, result and saved annotator, and nothing goes stale. An option
    is named as an attribute, like `colour::grey`, or alone if only one question has it.

    Args:
        path: The dataset folder.
        old: The present name.
        new: A name that is not yet taken.
        kind: What `old` is. It is needed only if several things have that name.
        merge: `new` is another option of the same question. Photos that had `old` get `new`, and
            what was made from the labels goes stale.

    Command (Curate):
        dataset-factory rename DIR OLD NEW

    Example:
        >>> rename("clothes", "colour::navy", "colour::blue", merge=True).summary
        "Merged 'colour::navy' into 'colour::blue', on 12 photos"
    """
    if problem := name_problem(new):
        raise DatasetFactoryError(problem)
    with edit(path) as editor:
        step, entry = Step(editor), None
        renaming = _renaming(editor.manifest, old, new, kind)
        if renaming.old != renaming.new:
            entry = _merge(step, renaming) if merge else _rename(step, renaming)
    return outcome(editor.manifest, entry)


def _renaming(manifest: Manifest, old: str, new: str, kind: str | None) -> Renaming:
    """What `old` names. Where it is an option alone, both names are spelt as attributes."""
    questions = [
        q for q in manifest.vocabulary.questions if q.kind != "yes_no" or kind == "question"
    ]
    names = {
        "attribute": manifest.vocabulary.names,
        "question": tuple(question.name for question in questions),
        "class": manifest.class_names,
    }
    if kind is not None:
        check_choice(kind, names, "kind of name")
        names = {kind: names[kind]}
    kinds = [found for found, own in names.items() if old in own]
    if len(kinds) > 1 and kinds[-1] == "class" and not manifest.source.classified:
        kinds.pop()  # the one class of a dataset that has none
    if len(kinds) > 1:
        choices = " or ".join(f'`kind="{found}"`' for found in kinds)
        both = " and ".join(f"{'an' if found == 'attribute' else 'a'} {found}" for found in kinds)
        raise DatasetFactoryError(f"{old!r} is both {both}. Give {choices}.")
    if kinds:
        return Renaming.model_validate({"kind": kinds[0], "old": old, "new": new})
    having = [q for q in questions if old in q.options and "attribute" in names]
    options = [q.attributes[q.options.index(old)] for q in having]
    if len(having) == 1:
        return Renaming(kind="attribute", old=options[0], new=_as_option(having[0], new))
    if having:
        raise DatasetFactoryError(
            f"Several questions have {old!r}. Name one of {listing(options)}."
        )
    every = [name for own in names.values() for name in own]
    near = get_close_matches(old, every) or every
    raise DatasetFactoryError(
        f"There is no {' or '.join(names)} {old!r}. Some names: {listing(map(repr, near), 5)}."
    )


def _as_option(question: Question, name: str) -> str:
    """The attribute that an option of this question has, or would have."""
    if name in question.options:
        return question.attributes[question.options.index(name)]
    return name if SEPARATOR in name else f"{question.name}{SEPARATOR}{name}"


def _rename(step: Step, renaming: Renaming) -> HistoryEntry:
    editor, kind, old, new = step.editor, renaming.kind, renaming.old, renaming.new
    if kind == "class":
        _refuse_taken(
            {old: new}, editor.manifest.class_names, "class", "`relabel` can move photos to it."
        )
        rename_class(editor, old, new)
    else:
        vocabulary = editor.manifest.vocabulary
        if kind == "question":
            renaming = renaming.replace(attributes=_attributes_of(vocabulary, old, new))
        names = renaming.names
        _refuse_taken(names, vocabulary.names, "attribute", "To join the two, give `merge=True`.")
        _check_questions(vocabulary, names)
        rename_attributes(editor, names)
    step.renamed = renaming
    return step.finish("rename", f"Renamed the {kind} {old!r} to {new!r}")


def _attributes_of(vocabulary: Vocabulary, old: str, new: str) -> dict[str, str]:
    """The new name of each attribute of a question that is renamed."""
    if problem := question_problem(new):
        raise DatasetFactoryError(problem)
    _refuse_taken({old: new}, [q.name for q in vocabulary.questions], "question", "")
    question = vocabulary.question(old)
    if question.kind == "yes_no":
        return {old: new}
    options = zip(question.attributes, question.options, strict=True)
    return {attribute: f"{new}{SEPARATOR}{option}" for attribute, option in options}


def _refuse_taken(names: Mapping[str, str], among: Sequence[str], kind: str, advice: str) -> None:
    wanted = {name.casefold() for name in names.values()}
    if taken := [name for name in among if name not in names and name.casefold() in wanted]:
        raise DatasetFactoryError(f"The {kind} {taken[0]!r} exists already. {advice}".strip())


def _check_questions(vocabulary: Vocabulary, names: Mapping[str, str]) -> None:
    """Refuse new names under which the labels would mean something else."""
    try:
        after = renamed(vocabulary, names)
    except ValueError as error:
        problem = explain(error) if isinstance(error, ValidationError) else str(error)
        raise DatasetFactoryError(f"With that name, {problem}.") from error
    for question in (q for q in after.questions if q.kind != "yes_no"):
        rules = question.kind == "any", bool(question.only_for)
        for option, attribute in zip(question.options, question.attributes, strict=True):
            if attribute in names.values() and (fault := option_problem(option, *rules)):
                raise DatasetFactoryError(fault)
    old, new = ({tuple(q.columns) for q in words.questions} for words in (vocabulary, after))
    moved = {column for columns in old ^ new for column in columns}
    if moved.intersection([*vocabulary.linked_columns, *after.linked_columns]):
        raise DatasetFactoryError(
            "That name would move the option to another question, and so change what `only_for` "
            f"means. Keep the part before {SEPARATOR!r}."
        )


def _merge(step: Step, renaming: Renaming) -> HistoryEntry:
    vocabulary, old = step.editor.manifest.vocabulary_of(DEFAULT), renaming.old
    owners = [q for q in vocabulary.questions if old in q.attributes and q.kind != "yes_no"]
    if renaming.kind != "attribute" or not owners:
        raise DatasetFactoryError(
            f"`merge` joins two options of one question, and {old!r} is none."
        )
    (question,) = owners
    new = (
        renaming.new if renaming.new in question.attributes else _as_option(question, renaming.new)
    )
    if new == old or new not in question.attributes:
        raise DatasetFactoryError(
            f"{renaming.new!r} is no other option of {question.name!r}, which has "
            f"{listing(question.options, 30)}."
        )
    if question.kind == "one" and len(question.options) == 2:
        raise DatasetFactoryError(
            f"{question.name!r} would have one option left. To drop the question, take it out of "
            "the file that `dataset-factory vocabulary DIR` prints."
        )
    labels = step.editor.folder.labels(DEFAULT).attributes
    photos = int((labels[:, vocabulary.names.index(old)] == 1).sum())
    change_vocabulary(step, renamed(vocabulary, {old: new}), {old: new})
    summary = f"Merged {old!r} into {new!r}, on {counted(photos, 'photo')}"
    return step.finish("vocabulary", summary, photos, photos)

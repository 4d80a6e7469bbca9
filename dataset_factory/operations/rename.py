"""`rename`: another name for an attribute or a class."""

from difflib import get_close_matches

from ..editing import edit
from ..folder import FolderLike
from ..folder.edits.names import rename_everywhere
from ..folder.edits.step import Step
from ..schemas.errors import DatasetFactoryError, check_choice, listing
from ..schemas.manifest import Manifest, Renaming
from .curation.outcome import Edit, outcome

MAX_NAME = 500


def rename(path: FolderLike, old: str, new: str, *, kind: str | None = None) -> Edit:
    """Rename an attribute or a class in every config, result and saved annotator.

    No label changes, so nothing goes stale. An attribute keeps its adjective and its part.

    Args:
        path: The dataset folder.
        old: The present name.
        new: A name that is not yet taken.
        kind: "attribute" or "class". It is needed only if `old` is the name of both.

    Command (Curate):
        dataset-factory rename DIR OLD NEW

    Example:
        >>> rename("shoes", "grey boot", "gray boot").summary
        "Renamed the attribute 'grey boot' to 'gray boot'"
    """
    if not new or new != new.strip() or not new.replace("\xa0", " ").isprintable():
        raise DatasetFactoryError(
            f"{new!r} can't be a name: it is empty, unprintable, or has a space at one end."
        )
    if len(new) > MAX_NAME:
        raise DatasetFactoryError(f"A name may have up to {MAX_NAME} characters.")
    with edit(path) as editor:
        step, entry = Step(editor), None
        step.renamed = renaming = _renaming(editor.manifest, old, new, kind)
        if old != new:
            rename_everywhere(editor, renaming)
            entry = step.finish("rename", f"Renamed the {renaming.kind} {old!r} to {new!r}")
    return outcome(editor.manifest, entry)


def _renaming(manifest: Manifest, old: str, new: str, kind: str | None) -> Renaming:
    names = {"attribute": manifest.vocabulary.names, "class": manifest.class_names}
    if kind is not None:
        check_choice(kind, names, "kind of name")
        names = {kind: names[kind]}
    kinds = [found for found, own in names.items() if old in own]
    if not kinds:
        every = [name for own in names.values() for name in own]
        near = get_close_matches(old, every) or every
        raise DatasetFactoryError(
            f"There is no {' or '.join(names)} {old!r}. Some names: {listing(map(repr, near), 5)}."
        )
    if len(kinds) > 1:
        raise DatasetFactoryError(
            f'{old!r} is both an attribute and a class. Give `kind="attribute"` or `kind="class"`.'
        )
    if taken := [n for n in names[kinds[0]] if n != old and n.casefold() == new.casefold()]:
        raise DatasetFactoryError(
            f"The {kinds[0]} {taken[0]!r} exists already. `relabel` can move labels to it."
        )
    return Renaming.model_validate({"kind": kinds[0], "old": old, "new": new})

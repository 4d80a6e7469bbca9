"""`undo`: take back the last edit."""

from ..editing import edit
from ..folder import FolderLike
from ..folder.edits.undoing import undo_last
from .curation.outcome import Edit, outcome


def undo(path: FolderLike, *, entry: str | None = None) -> Edit:
    """Take back the last edit. Run it again to go further back.

    An answer in the review page counts as an edit. What the edit made stale is fresh again, and
    what was made after the edit becomes stale.

    Args:
        path: The dataset folder.
        entry: The id of an entry of the history. Unless that is the last, nothing is undone.

    Command (Curate):
        dataset-factory undo DIR

    Example:
        >>> undo("shoes").summary
        'Undid: Removed 3 photos'
    """
    with edit(path) as editor:
        undone = undo_last(editor, entry)
    if undone.kind != "review":
        return outcome(editor.manifest, undone.replace(summary=f"Undid: {undone.summary}"))
    rest = editor.manifest.history[-1] if undone.steps > 1 else undone.replace(rows=0, labels=0)
    rows, labels = undone.rows - rest.rows, undone.labels - rest.labels
    answer = undone.replace(summary="Undid the last answer of a review", rows=rows, labels=labels)
    return outcome(editor.manifest, answer)

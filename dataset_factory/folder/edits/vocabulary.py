"""What edits change in the vocabulary: new attributes, and which names annotators learn from."""

import numpy as np
import pyarrow as pa

from ...schemas.labels import from_matrix, to_matrix
from ...schemas.manifest import DEFAULT
from ...schemas.vocabulary import Vocabulary
from ..editor import Editor
from ..reader import Folder
from .rewriting import follow_rows, renew, rewrite, with_column

#: What a row has in a new attribute's place.
_UNKNOWN = {"attributes": -1, "certainties": 0}


def widen(editor: Editor, vocabulary: Vocabulary) -> None:
    """Take a vocabulary that has more attributes at its end. Their labels are unknown."""
    config = editor.manifest.config(DEFAULT)
    new = vocabulary.names[len(editor.manifest.vocabulary.names) :]
    editor.manifest = editor.manifest.replace(vocabulary=vocabulary)
    editor.put_config(DEFAULT, config.replace(attributes=(*config.attributes, *new)))
    resize(editor, len(config.attributes) + len(new))
    renew(editor, DEFAULT)
    follow_rows(editor, DEFAULT)


def resize(editor: Editor, width: int) -> None:
    """Pad or cut each row of `default` to `width` attributes."""

    def resized(table: pa.Table) -> pa.Table:
        for name in _UNKNOWN.keys() & table.column_names:
            old = to_matrix(table[name])[:, :width]
            new = np.pad(old, ((0, 0), (0, width - old.shape[1])), constant_values=_UNKNOWN[name])
            table = with_column(table, name, from_matrix(name, new))
        return table

    rewrite(editor, [DEFAULT], resized)


def see_attributes(editor: Editor, earlier: Folder, coming: np.ndarray) -> None:
    """An attribute becomes seen if the `train` labels `coming` (N, A) are its first.

    One whose labels were held back stays novel. In a `one_of` group only a 1 counts, since the 0s
    follow from it.
    """
    manifest = editor.manifest
    config = manifest.config(DEFAULT)
    grouped = [name for group in manifest.vocabulary.one_of for name in group]
    least = np.isin(config.attributes, grouped).astype(np.int8)
    first = (coming >= least).any(axis=0) & ~np.isin(config.attributes, config.seen_attributes)
    batches = earlier.batches(DEFAULT, ["attributes"], ["train"])
    while first.any() and (batch := next(batches, None)):
        first &= (to_matrix(batch[1]["attributes"]) < least).all(axis=0)
    if first.any():
        new = set(np.array(config.attributes, object)[first])
        vocabulary = manifest.vocabulary.with_seen(new.union(manifest.vocabulary.seen))
        editor.manifest = manifest.replace(vocabulary=vocabulary)
        seen = [name for name in config.attributes if name in new or name in config.seen_attributes]
        editor.put_config(DEFAULT, config.replace(seen_attributes=seen))


def train_on_classes(editor: Editor, coming: np.ndarray) -> None:
    """Let the classes of new `train` rows teach annotators, unless a design holds them back."""
    classes = list(editor.manifest.classes)
    for index in np.unique(coming[coming >= 0]):
        if classes[index].detector == "none" and classes[index].attributes is None:
            classes[index] = classes[index].replace(detector="train")
    editor.manifest = editor.manifest.replace(classes=classes)

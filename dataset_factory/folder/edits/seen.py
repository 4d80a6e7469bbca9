"""Which attributes and classes annotators learn from, as edits bring new training labels."""

import numpy as np

from ...schemas.answers import where_applicable
from ...schemas.labels import to_matrix
from ...schemas.manifest import DEFAULT
from ..editor import Editor
from ..reader import Folder


def see_attributes(editor: Editor, earlier: Folder, coming: np.ndarray) -> None:
    """An attribute becomes seen if the `train` labels `coming` (N, A) are its first.

    One whose labels were held back stays novel. In a `one` question only a 1 counts, since the 0s
    follow from it. "Not applicable" never counts.
    """
    manifest = editor.manifest
    config = manifest.config(DEFAULT)
    grouped = [name for group in manifest.vocabulary.one_of for name in group]
    least = np.isin(config.attributes, grouped).astype(np.int8)
    own = manifest.vocabulary_of(DEFAULT)

    def taught(labels: np.ndarray) -> np.ndarray:
        return (where_applicable(labels, own) >= least).any(axis=0)

    first = taught(coming) & ~np.isin(config.attributes, config.seen_attributes)
    batches = earlier.batches(DEFAULT, ["attributes"], ["train"])
    while first.any() and (batch := next(batches, None)):
        first &= ~taught(to_matrix(batch[1]["attributes"]))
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

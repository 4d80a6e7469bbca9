"""Giving `default` more attributes, and taking them away again."""

import numpy as np
import pyarrow as pa

from ...schemas.labels import from_matrix, to_matrix
from ...schemas.manifest import DEFAULT
from ...schemas.vocabulary import Vocabulary
from ..editor import Editor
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

"""`fill`: the given labels, with a model's in the gaps."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..editing import edit
from ..folder import Editor, FolderLike
from ..folder.annotated import scored_config
from ..folder.editor import Rows
from ..folder.edits.rewriting import with_column
from ..schemas.columns import GIVEN_LABEL, MODEL_LABEL, NO_LABEL
from ..schemas.errors import DatasetFactoryError
from ..schemas.labels import from_matrix, to_matrix
from ..schemas.manifest import DEFAULT, Provenance
from ..schemas.model_answers import fill_gaps
from ..schemas.remake import remake_command
from ..schemas.result import Result
from ..schemas.versions import versions
from ..schemas.vocabulary import positions

FILLED = "filled"


@dataclass(frozen=True)
class FillResult(Result):
    """The labels of `config`: so many `given`, so many by the `model` of config `source`."""

    config: str
    source: str
    given: int
    model: int
    unknown: int

    def describe(self) -> str:
        return (
            f"Config {self.config} has {self.given:,} given labels and {self.model:,} from "
            f"{self.source}. {self.unknown:,} stay unknown."
        )


def fill(path: FolderLike, config: str | None = None) -> FillResult:
    """Write the config `filled`: every label of `default`, and a model's where that has none.

    Its column `origin` tells them apart. In a `one_of` group, the model chooses only among the
    values that the given labels leave open.

    Args:
        path: The dataset folder.
        config: The model's config. By default it is `factored`, or else the only one with scores.

    Command (Label):
        dataset-factory fill DIR

    Example:
        >>> fill("shoes").model
        4800
    """
    with edit(path) as editor:
        manifest = editor.manifest
        usual = "factored" if "factored" in manifest.configs else None
        model = scored_config(manifest, config or usual)
        manifest.require_fresh([model], results=False)
        if FILLED in manifest.configs and manifest.configs[FILLED].provenance.kind != "fill":
            raise DatasetFactoryError(f"The name {FILLED!r} is taken by other labels.")
        given = manifest.config(DEFAULT)
        provenance = Provenance(
            kind="fill",
            description=(
                f"The labels of default where it has them, and elsewhere model-labelled by "
                f"{model}. The column origin tells which is which."
            ),
            command=remake_command(fill, "DIR", config=model),
            parent=DEFAULT,
            settings={"model": model},
            versions=versions(),
        )
        made = editor.add_config(
            FILLED,
            _rows(editor, model),
            provenance,
            attributes=given.attributes,
            seen_attributes=given.seen_attributes,
            uses=[DEFAULT, model],
        )
        assert made.counts
        counts = made.counts.replace(reviewed=given.counts.reviewed if given.counts else 0)
        editor.put_config(FILLED, made.replace(counts=counts))
    unknown = sum(made.rows.values()) * len(made.attributes) - counts.known
    return FillResult(FILLED, model, counts.known - counts.model, counts.model, unknown)


def _rows(editor: Editor, model: str) -> Rows:
    folder, vocabulary = editor.folder, editor.manifest.vocabulary_of(DEFAULT)
    made = pa.concat_tables(t for _, t in folder.batches(model, ["id", "attributes", "scores"]))
    row_of = {row: index for index, row in enumerate(made["id"].to_pylist())}
    labels, scores = to_matrix(made["attributes"]), to_matrix(made["scores"])
    columns = positions(editor.manifest.config(model).attributes, vocabulary.names)
    for split, table in folder.batches(DEFAULT):
        given = to_matrix(table["attributes"])
        found = np.array([row_of.get(row, -1) for row in table["id"].to_pylist()])
        guess, score = np.full_like(given, -1), np.zeros(given.shape, np.float32)
        guess[:, columns], score[:, columns] = labels[found], scores[found]
        guess[found < 0] = -1
        filled = fill_gaps(given, guess, score, vocabulary)
        origin = np.select([given >= 0, filled >= 0], [GIVEN_LABEL, MODEL_LABEL], NO_LABEL)
        table = with_column(table, "attributes", from_matrix("attributes", filled))
        yield split, table.append_column("origin", from_matrix("origin", origin))

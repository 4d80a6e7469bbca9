"""`accuracy`: how many of a model's answers are right, from a random sample."""

from pathlib import Path

from ..exports.answer_files import table_path, write_table
from ..folder import Folder, FolderLike
from ..folder.annotated import usual_model
from ..folder.answer_table import answer_table
from ..measuring.saving import record_result
from ..parallel.progress import note
from ..schemas.accuracy import ACCURACY, Accuracy
from ..schemas.errors import check_range, check_seed
from ..schemas.manifest import DEFAULT
from ..schemas.remake import remake_command
from .checking.comparison import FEWEST_CHECKED
from .checking.sampling import draw
from .checking.standing import standing

MAX_SAMPLE = 1_000_000


def accuracy(
    path: FolderLike,
    config: str | None = None,
    *,
    sample: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    target: float = 0.95,
    seed: int | None = None,
) -> Accuracy:
    """Measure how many of the model's answers are right.

    First draw a `sample`, and answer its photos without looking at the model's guesses. Each
    question then gets an accuracy with a 95% interval, for the photos that have no given answer.
    The figures go on the card.

    Args:
        path: The dataset folder.
        config: The model's config. By default it is `factored`, or else the only one with scores.
        sample: Grow the recorded sample to this many photos in all, and name those to answer.
        out: Write the photos to answer as a .xlsx, .csv or .parquet table for `relabel`, without
            the model's guesses.
        overwrite: Replace `out` if it exists.
        target: The share of right answers in the whole dataset that the advice aims at.
        seed: Draw the same photos each time. By default every new draw differs.

    Command (Label):
        dataset-factory accuracy DIR

    Example:
        >>> accuracy("shoes", sample=100).to_label[:2]
        ('boots/17.jpg', 'sandals/4.jpg')
        >>> accuracy("shoes").questions["colour"].low
        0.74
    """
    check_range(target, 0.5, 1, "`target`")
    check_seed(seed or 0)
    folder, table = Folder.open(path), out and table_path(out, overwrite)
    scored = any("scores" in record.columns for record in folder.manifest.configs.values())
    model = usual_model(folder.manifest, config) if scored or config or not sample else None
    if sample is not None:
        check_range(sample, FEWEST_CHECKED, MAX_SAMPLE, "`sample`")
        draw(folder.root, sample, model, seed)
        folder = Folder.open(folder.root)
    found = standing(folder, model, target)
    if model and (found.photos or ACCURACY in folder.manifest.config(model).results):
        stored = found.to_stored(folder.manifest.vocabulary_of(DEFAULT))
        command = remake_command(
            accuracy, "DIR", config=model, sample=None, out=None, target=target, seed=None
        )
        record_result(folder.root, folder, model, ACCURACY, stored, command)
    if table and (waiting := [*found.to_label, *found.skipped]):
        write_table(
            answer_table(folder, ids=waiting), folder.manifest.vocabulary_of(DEFAULT), table
        )
    elif table:
        note(f"{out} is not written: no photo of the sample is left to answer.")
    return found

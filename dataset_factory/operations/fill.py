"""`fill`: the given answers, with a model's in the gaps."""

from dataclasses import dataclass, field

import numpy as np

from ..editing import edit
from ..folder import Editor, FolderLike
from ..folder.annotated import usual_model
from ..folder.editor import Rows
from ..folder.edits.rewriting import with_column
from ..parallel.progress import note
from ..schemas.answers import answered, complete, per_attribute, per_question
from ..schemas.columns import GIVEN_LABEL, MODEL_LABEL, NO_LABEL, shard_schema
from ..schemas.errors import DatasetFactoryError, check_range, counted
from ..schemas.labels import from_matrix
from ..schemas.manifest import DEFAULT, Provenance
from ..schemas.model_answers import fill_gaps
from ..schemas.remake import remake_command
from ..schemas.result import Result, lines, text_table
from ..schemas.versions import versions
from .accuracy import accuracy as measure_accuracy
from .checking.comparison import Comparison
from .checking.keeping import right_enough
from .checking.next_step import largest_sample
from .checking.standing import measure

FILLED = "filled"
#: A sample that can vouch for most of the answers that are 95% right.
_USUAL_SAMPLE = 300


@dataclass(frozen=True)
class AnswerCounts:
    """On how many photos a question has a `given` answer, the `model`'s, or is `left` unknown."""

    given: int
    model: int
    left: int


@dataclass(frozen=True)
class FillResult(Result):
    """What `config` holds, with the answers of the model in config `source`.

    `given`, `model` and `unknown` count labels, one for each attribute of each photo. `questions`
    counts answers, of which `left` are unknown, on `photos_left` photos. `quality` is a sentence.
    """

    config: str
    source: str
    given: int
    model: int
    unknown: int
    accuracy: float | None = None
    questions: dict[str, AnswerCounts] = field(default_factory=dict)
    left: int = 0
    photos_left: int = 0
    quality: str = ""
    unit: str = "photo"

    def table_rows(self) -> object:
        return [{"question": name, **vars(counts)} for name, counts in self.questions.items()]

    def describe(self) -> str:
        counts = self.questions.values()
        rows = [[name, *vars(own).values()] for name, own in self.questions.items()]
        return lines(
            self.accuracy and text_table(["question", "given", "kept", "left"], rows) + "\n",
            f"Config {self.config} has {counted(sum(c.given for c in counts), 'given answer')} and "
            f"{sum(c.model for c in counts):,} from {self.source}.",
            self.quality,
            self.left
            and f"Left to answer: {self.left:,}, on {counted(self.photos_left, self.unit)}."
            + " `suggest` names them, the most doubtful first." * bool(self.accuracy),
        )


def fill(
    path: FolderLike, config: str | None = None, *, accuracy: float | None = None
) -> FillResult:
    """Write the config `filled`: your answers, and a model's in the gaps.

    Its column `origin` tells them apart. The model chooses only among the options that the given
    answers leave open.

    Args:
        path: The dataset folder.
        config: The model's config. By default it is `factored`, or else the only one with scores.
        accuracy: For each question, keep only as many of the model's surest answers as are this
            accurate with 95% confidence, such as 0.95. It needs an answered `accuracy` sample.

    Command (Label):
        dataset-factory fill DIR

    Example:
        >>> fill("shoes", accuracy=0.95).left
        412
    """
    if accuracy is not None:
        check_range(accuracy, 0.5, 0.999, "`accuracy`")
    with edit(path) as editor:
        manifest, model = editor.manifest, usual_model(editor.manifest, config)
        if FILLED in manifest.configs and manifest.configs[FILLED].provenance.kind != "fill":
            raise DatasetFactoryError(f"The name {FILLED!r} is taken by other labels.")
        if accuracy is None:
            manifest.require_fresh([model], results=False)
        compared = Comparison.of(editor.folder, model)
        filled, quality = _filled(compared, accuracy)
        _store(editor, model, compared, filled, accuracy, quality)
    if model in manifest.stale_configs:
        note(f"{model} hasn't learned the latest answers. After `annotate`, fill may keep more.")
    measured = measure_accuracy(editor.root, model)
    if accuracy and 0 < measured.photos < (size := _usual_sample(compared)) / 2:
        note(f"A larger sample would vouch for more answers: `accuracy --sample {size}`.")
    given, done = compared.given.attributes >= 0, answered(filled, compared.vocabulary)
    counts = np.sum([compared.has_answer, done & ~compared.has_answer, ~done], axis=1).T.tolist()
    names = [question.name for question in compared.vocabulary.questions]
    return FillResult(
        config=FILLED,
        source=model,
        given=int(given.sum()),
        model=int((~given & (filled >= 0)).sum()),
        unknown=int((filled < 0).sum()),
        accuracy=accuracy,
        questions={name: AnswerCounts(*own) for name, own in zip(names, counts, strict=True)},
        left=int((~done).sum()),
        photos_left=int((~done).any(axis=1).sum()),
        quality=quality or measured.sentence,
        unit=manifest.unit,
    )


def _usual_sample(compared: Comparison) -> int:
    return min(_USUAL_SAMPLE, largest_sample(compared))


def _filled(compared: Comparison, accuracy: float | None) -> tuple[np.ndarray, str]:
    """The labels (N, A), and with an `accuracy` the sentence that promises it."""
    given, vocabulary = compared.given.attributes, compared.vocabulary
    filled = fill_gaps(
        given, compared.guesses.labels, np.nan_to_num(compared.guesses.scores), vocabulary
    )
    if accuracy is None:
        return filled, ""
    measured = measure(compared)
    if compared.unchecked.any() and not measured.photos:
        raise DatasetFactoryError(
            "No sample shows yet which of the model's answers are right enough. "
            + (
                measured.advice
                if measured.to_label
                else f"`accuracy --sample {_usual_sample(compared)}` draws one."
            )
        )
    # Where given labels made the model choose again, the sample doesn't vouch for its choice.
    vouched = ~per_question((filled == 1) != (compared.guessed == 1), vocabulary)
    kept = per_attribute(right_enough(compared, accuracy, vouched), vocabulary)
    return complete(np.where(kept, filled, given), vocabulary), (
        f"For each question, at least {100 * accuracy:g}% of the model's answers that were kept "
        f"are right, with 95% confidence, going by {counted(measured.photos, 'photo')} that were "
        "drawn at random and checked."
    )


def _store(
    editor: Editor,
    model: str,
    compared: Comparison,
    filled: np.ndarray,
    accuracy: float | None,
    promise: str,
) -> None:
    given = editor.manifest.config(DEFAULT)
    where = "elsewhere" if accuracy is None else "where the model is sure enough,"
    provenance = Provenance(
        kind="fill",
        description=(
            f"The answers of default where it has them, and {where} model-labelled by {model}. "
            "The column origin tells which is which."
        ),
        command=remake_command(fill, "DIR", config=model, accuracy=accuracy),
        parent=DEFAULT,
        settings={"model": model}
        | ({"accuracy": accuracy, "promise": promise} if accuracy else {}),
        versions=versions(),
    )
    origin = np.select(
        [compared.given.attributes >= 0, filled >= 0], [GIVEN_LABEL, MODEL_LABEL], NO_LABEL
    )
    made = editor.add_config(
        FILLED,
        _rows(editor, filled, origin),
        provenance,
        attributes=given.attributes,
        seen_attributes=given.seen_attributes,
        # The promise is of the answers that were kept, and holds however old their model is.
        uses=[DEFAULT, *{model} - editor.manifest.stale_configs.keys()],
    )
    assert made.counts
    counts = made.counts.replace(reviewed=given.counts.reviewed if given.counts else 0)
    editor.put_config(FILLED, made.replace(counts=counts))


def _rows(editor: Editor, filled: np.ndarray, origin: np.ndarray) -> Rows:
    start, manifest = 0, editor.manifest
    stored = shard_schema(manifest, manifest.config(DEFAULT).columns).names  # no linked photos
    for split, table in editor.folder.batches(DEFAULT, stored):
        rows = slice(start, start := start + len(table))
        table = with_column(table, "attributes", from_matrix("attributes", filled[rows]))
        yield split, table.append_column("origin", from_matrix("origin", origin[rows]))

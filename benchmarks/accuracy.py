"""`accuracy` and `fill --accuracy`, with a labeller who copies a dataset's own answers.

    python benchmarks/accuracy.py DATASET [intervals|retrained|fill|effort|time]... [--draws 200]

DATASET is fully labelled, and its features are cached. Its answers are hidden, and the labeller
leaves blank those that it lacks. Few models are fitted, and many samples are drawn from their
scores, by the code that the commands run. `retrained` and `effort` refit many times, so they use
the quick half of `factored`, as the review page does.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

import dataset_factory as df
from dataset_factory.editing import edit
from dataset_factory.evaluation.answers import wrong_answers
from dataset_factory.evaluation.resampling import wilson
from dataset_factory.folder.edits.cells import Cell, set_cells
from dataset_factory.labelling.job import Annotation
from dataset_factory.labelling.suggesting import Suggester
from dataset_factory.operations.checking.comparison import Comparison
from dataset_factory.operations.checking.cross_fitting import cross_fit
from dataset_factory.operations.checking.doubts import ranked
from dataset_factory.operations.checking.keeping import right_enough
from dataset_factory.operations.checking.next_step import first_sample
from dataset_factory.operations.checking.sampling import next_draw
from dataset_factory.operations.checking.standing import measure, share_right, totals
from dataset_factory.schemas.answers import answered, per_attribute
from dataset_factory.schemas.guesses import Guesses
from dataset_factory.schemas.labels import Labels, Locations

SIZES, TARGET, BATCH = (30, 100, 300), 0.95, 20


class Labeller:
    """Knows the dataset's answers. Each state of the work is a `Comparison`."""

    def __init__(self, path: str) -> None:
        self.folder = df.Folder.open(path)
        self.truth = replace(self.folder.labels(), locations=Locations.empty(), keypoints=None)
        self.vocabulary = self.folder.manifest.vocabulary_of("default")
        self.known = answered(self.truth.attributes, self.vocabulary)
        self.train = np.random.default_rng(0).permutation(
            np.flatnonzero(self.truth.split == "train")
        )
        nothing = replace(self.truth, attributes=np.full_like(self.truth.attributes, -1))
        self.start = Comparison(self.vocabulary, nothing, Guesses.of(None, nothing), [], {}, ())

    def answer(
        self, state: Comparison, rows: np.ndarray, asked: np.ndarray | bool = True
    ) -> Comparison:
        """Answer the questions `asked` (N, Q) on these rows."""
        cells = np.zeros_like(self.known)
        cells[rows] = True
        cells = per_attribute(cells & asked, self.vocabulary)
        labels = np.where(cells, self.truth.attributes, state.given.attributes)
        return replace(state, given=replace(state.given, attributes=labels))

    def sample(self, state: Comparison, sizes: Sequence[int], seed: int) -> Comparison:
        for size in sizes:
            if draw := next_draw(state, size, seed):
                state = self.answer(replace(state, draws=[*state.draws, draw]), draw.place >= 0)
        return state

    def wrong(self, state: Comparison) -> np.ndarray:
        return wrong_answers(state.guessed, self.truth.attributes, self.vocabulary) & self.known

    def dataset_accuracy(self, state: Comparison) -> float:
        return 1 - (self.wrong(state) & ~state.has_answer).sum() / self.known.sum()

    def with_model(self, state: Comparison, predicted: Labels) -> Comparison:
        return replace(state, guesses=Guesses.of(predicted, state.given))

    def factored(self, rows: np.ndarray) -> Comparison:
        job = Annotation.prepare(self.folder.manifest, seen=self.vocabulary.names)
        state = self.answer(self.start, rows)
        return self.with_model(state, job.run(state.given, job.features(self.folder)))

    @cached_property
    def usual(self) -> Comparison:
        """`factored` after 100 random train photos."""
        return self.factored(self.train[:100])

    @cached_property
    def skewed(self) -> Comparison:
        """`factored` after 40 photos that share the first question's second commonest answer."""
        columns = next(q.columns for q in self.vocabulary.questions if q.kind == "one")
        chosen = self.truth.attributes[self.train][:, columns] == 1
        return self.factored(self.train[chosen[:, chosen.sum(axis=0).argsort()[-2]]][:40])

    @cached_property
    def nearly_perfect(self) -> Comparison:
        """The usual model, with nine in ten of its mistakes mended, and the same doubt."""
        state, mended = self.usual, self.wrong(self.usual)
        mended &= np.random.default_rng(0).random(mended.shape) < 0.9
        labels, scores = state.guesses.labels.copy(), state.guesses.scores.copy()
        for row, number in np.argwhere(mended):
            own = self.vocabulary.questions[number].columns
            labels[row, own] = true = self.truth.attributes[row, own] == 1
            scores[row, own] = np.where(
                true, 1 - state.doubt[row, number], state.doubt[row, number]
            )
        return replace(state, guesses=Guesses(scores, labels))

    @cached_property
    def quick(self) -> Suggester:
        return Suggester(self.folder)

    def refitted(self, state: Comparison) -> Comparison:
        return replace(self.with_model(state, self.quick.predict(state.given)), refitted=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def judge(labeller: Labeller, state: Comparison) -> tuple[np.ndarray, bool]:
    """Whether the overall interval holds, and (Q, 4) for each question: whether its own does, its
    width beside two plain samples', and whether every checked answer was right."""
    wrong, left = labeller.wrong(state), state.unchecked & labeller.known
    found, tallies = np.full((wrong.shape[1], 4), np.nan), {}
    for number in range(len(found)):
        if not (tally := state.tally(number)) or state.why_no_figure(number, tally):
            continue
        share, tallies[number] = share_right(tally, state.weights[number].lost), tally
        true, rest = 1 - wrong[left[:, number], number].mean(), left[:, number].sum()
        # A plain sample with 1.5 times the answers, from the same photos.
        pool, count = rest + share.checked, round(1.5 * share.checked)
        errors = int(wrong[left[:, number], number].sum() + tally.wrong.sum())
        seen = (
            np.random.default_rng(errors).hypergeometric(errors, pool - errors, count, 50) / count
        )
        widths = [
            np.diff(wilson(seen, n), axis=0).mean() for n in (count * (1 - count / pool), count)
        ]
        ratios = (share.high - share.low) / np.array(widths)
        found[number] = share.low <= true <= share.high, *ratios, not tally.wrong.any()
    overall, numbers = totals(state, tallies)["overall"], list(tallies)
    return found, overall.low <= 1 - wrong[:, numbers][left[:, numbers]].mean() <= overall.high


def report(name: str, size: int, labeller: Labeller, states: Iterator[Comparison]) -> None:
    each, overall = map(np.array, zip(*(judge(labeller, state) for state in states), strict=True))
    held, all_right = each[..., 0], each[..., 3] == 1
    row(
        *(
            name,
            size,
            len(each),
            f"{np.nanmean(held):.1%}",
            f"{np.nanmean(held, axis=0).min():.1%}",
        ),
        f"{held[all_right].mean():.1%} of {all_right.sum():,}" if all_right.any() else "",
        *(f"{overall.mean():.1%}", *(f"{np.nanmean(each[..., k]):.2f}" for k in (1, 2))),
    )


COVERAGE = "Held", "Worst question", "Held with all right", "Overall held", "Width", "Width, Wilson"


def intervals(labeller: Labeller, draws: int) -> None:
    header("Model", "Sample", "Draws", *COVERAGE)
    cases = [("usual", 1), ("skewed", 1), ("nearly_perfect", 1), ("usual", 3)]
    for model, steps in cases:
        for size in SIZES:
            start, sizes = (
                getattr(labeller, model),
                [size * k // steps for k in range(1, steps + 1)],
            )
            states = (labeller.sample(start, sizes, seed) for seed in range(draws))
            report(
                model.replace("_", " ") + ", grown in 3 steps" * (steps > 1), size, labeller, states
            )


def retrained(labeller: Labeller, draws: int) -> None:
    """The model learns the sample, and is judged by the fits that each lack a fifth of it."""

    def state_after(size: int, seed: int) -> Comparison:
        state = labeller.refitted(labeller.sample(start, [size], seed))
        return state.held_out(*cross_fit(state, lambda fewer, _: labeller.quick.predict(fewer)))

    df.set_verbosity("WARNING")
    start = labeller.refitted(labeller.answer(labeller.start, labeller.train[:30]))
    header("Model", "Sample", "Draws", *COVERAGE)
    for size in SIZES:
        report("retrained", size, labeller, (state_after(size, seed) for seed in range(draws)))


def fill(labeller: Labeller, draws: int) -> None:
    header("Accuracy", "Draws", "Broken", "Worst question", "Kept", "Best possible", "Ratio")
    wrong = labeller.wrong(labeller.usual)
    for accuracy in (0.9, 0.95):
        found = []
        for seed in range(draws):
            state = labeller.sample(labeller.usual, [300], seed)
            left = state.unchecked & labeller.known
            kept = right_enough(state, accuracy, state.unchecked) & left
            best = [
                _most_kept(wrong[rows, number], state.doubt[rows, number], accuracy)
                for number, rows in enumerate(left.T)
            ]
            broken = (wrong & kept).sum(axis=0) > (1 - accuracy) * kept.sum(axis=0) + 1e-9
            found.append([broken, kept.sum(axis=0) / left.sum(axis=0), best])
        broken, kept, best = np.mean(found, axis=0)
        shares = (f"{x:.1%}" for x in (broken.mean(), broken.max(), kept.mean(), best.mean()))
        row(accuracy, draws, *shares, f"{kept.mean() / best.mean():.2f}")


def _most_kept(wrong: np.ndarray, doubt: np.ndarray, accuracy: float) -> float:
    """The share that somebody keeps who knows every true answer, and picks the best threshold."""
    counts = np.arange(1, len(wrong) + 1)
    passing = np.cumsum(wrong[np.argsort(doubt)]) <= (1 - accuracy) * counts + 1e-9
    return counts[passing].max(initial=0) / len(wrong)


def effort(labeller: Labeller, draws: int) -> None:
    """The share of all answers that a person is asked for, until the dataset is right."""
    header("Runs", "At random", "Advised", "Ratio", "Advised, until it is shown", "Then right")
    found = np.array([[_at_random(labeller, s), *_advised(labeller, s)] for s in range(draws)])
    plain, reached, shown, right = found.mean(axis=0)
    spread = [
        f"{x:.1%} ± {s:.1%}"
        for x, s in zip((plain, reached, shown), found.std(axis=0), strict=False)
    ]
    row(
        draws,
        *spread[:2],
        f"{reached / plain:.2f}",
        spread[2],
        f"{right:.1%}, {(found[:, 3] >= TARGET).sum()} of {draws}",
    )


def _at_random(labeller: Labeller, seed: int) -> float:
    """It stops at the very photo that reaches the target, which nobody could know."""
    order = np.random.default_rng(seed).permutation(len(labeller.truth))
    low, high = 0, len(order)
    while high - low > 5:
        count = (low + high) // 2
        state = labeller.refitted(labeller.answer(labeller.start, order[:count]))
        low, high = (low, count) if labeller.dataset_accuracy(state) >= TARGET else (count, high)
    return (low + high) / 2 / len(order)


def _advised(labeller: Labeller, seed: int) -> tuple[float, float, float]:
    """The share asked when the dataset is right, and when `accuracy` says so, and its accuracy."""
    state, asked, reached = labeller.refitted(labeller.start), np.zeros_like(labeller.known), None
    ids, names = labeller.truth.ids, np.array([q.name for q in labeller.vocabulary.questions])
    while (found := measure(state, TARGET)).next != "done":
        now, size = np.zeros_like(asked), int(state.asked.any(axis=1).sum())
        if found.next == "teach":
            predicted = labeller.quick.predict(state.given)
            now[np.isin(ids, labeller.quick.choose(state.given, predicted, BATCH))] = True
        elif found.next == "sample":
            state = labeller.sample(state, [max(2 * size, first_sample(len(names)))], seed)
            now = state.asked
        else:
            for photo, questions in ranked(state, max(BATCH, len(ids) // 20)).items():
                now[ids == photo] = np.isin(names, questions)
        if not (now & ~asked).any():
            break
        asked |= now
        blank = asked & ~labeller.known
        untold = {ids[r]: tuple(names[blank[r]]) for r in np.flatnonzero(blank.any(axis=1))}
        state = replace(labeller.answer(state, now.any(axis=1), now), cannot_tell=untold)
        state = labeller.refitted(state)
        if reached is None and state.draws and labeller.dataset_accuracy(state) >= TARGET:
            reached = asked.mean()
    return reached or np.nan, asked.mean(), labeller.dataset_accuracy(state)


def seconds(labeller: Labeller, draws: int) -> None:
    """Whole commands, on a copy of the dataset with 100 labelled photos."""
    truth = labeller.truth

    def label(rows: Sequence[int], values: np.ndarray) -> None:
        cells = [
            Cell(truth.ids[r], n, int(v))
            for r in rows
            for n, v in zip(truth.names, values[r], strict=True)
        ]
        with edit(root) as editor:
            set_cells(editor, cells)

    def timed(*words: str) -> None:
        start = time.perf_counter()
        command = [sys.executable, "-m", "dataset_factory", words[0], str(root), *words[1:]]
        subprocess.run(command, check=True, capture_output=True)
        row(f"`{' '.join(words)}`", f"{time.perf_counter() - start:.1f}")

    with tempfile.TemporaryDirectory() as work:
        root = shutil.copytree(labeller.folder.root, Path(work, "data"))
        label(
            range(len(truth)),
            labeller.answer(labeller.start, labeller.train[:100]).given.attributes,
        )
        header("Command", "Seconds")
        timed("annotate")
        timed("accuracy", "--sample", "300")
        label(np.flatnonzero(np.isin(truth.ids, df.accuracy(root).to_label)), truth.attributes)
        for words in (["accuracy"], ["fill", "--accuracy", "0.95"], ["suggest"], ["annotate"]):
            timed(*words)


PARTS = {
    "intervals": intervals,
    "retrained": retrained,
    "fill": fill,
    "effort": effort,
    "time": seconds,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--draws", type=int, default=200)
    args = parser.parse_args()
    labeller = Labeller(args.path)
    for part in args.parts:
        PARTS[part](labeller, args.draws)

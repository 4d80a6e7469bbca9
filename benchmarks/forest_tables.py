"""The forest paper's experiments: its variants, few-shot learning, and simulated score noise.

    python benchmarks/forest_tables.py DIR [--config linear] [--protocol paper] [--plot forest.png]

Prints Markdown tables. The noise is that of `annotate --method score-noise`, drawn in memory for
the config's validation and test images.
"""

import argparse
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dataset_factory import Folder
from dataset_factory.annotators.baselines.score_noise import noise_levels, noisy_scores
from dataset_factory.evaluation.accuracy import half_width
from dataset_factory.evaluation.forest_protocol import METHODS, ForestTask, Scored, score_forests
from dataset_factory.folder.annotated import scored_config
from dataset_factory.measuring.forest_inputs import forest_task

SHOTS = (5, 20, 100)
WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0)
ETAS = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0)

#: By row and column, each seed's accuracy.
Table = dict[str, dict[float | str, list[float]]]


def accuracies(task: ForestTask, test: Scored, method: str, **options: object) -> list[float]:
    return [
        run["zsl"] for run in score_forests(task, test, methods=[method], **options)[method].runs
    ]


def variants(task: ForestTask, test: Scored, seeds: int) -> Table:
    table: Table = {m: {"ZSL": accuracies(task, test, m, seeds=seeds)} for m in METHODS}
    for flip in (0.15, "cv"):
        found = accuracies(task, test, "propagated", seeds=seeds, flip=flip)
        table[f"propagated, flip {flip}"] = {"ZSL": found}
    return table


def few_shot(task: ForestTask, test: Scored, seeds: int) -> Table:
    return {
        f"{shots} shots": {
            w: accuracies(task, test, "propagated", seeds=seeds, shots=shots, signature_weight=w)
            for w in (*WEIGHTS, "cv")
        }
        for shots in SHOTS
    }


def noise(task: ForestTask, test: Scored, seeds: int, per_attribute: bool) -> Table:
    table: Table = {method: {eta: [] for eta in ETAS} for method in METHODS}
    for eta in ETAS:
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            levels = noise_levels(task.truth.shape[1], eta, per_attribute, rng)
            validation, noisy = (
                Scored(noisy_scores(task.signatures[rows.labels], levels, rng), rows.labels)
                for rows in (task.validation, test)
            )
            simulated = replace(
                task, validation=validation, truth=task.signatures[validation.labels]
            )
            for method in METHODS:
                table[method][eta] += accuracies(simulated, noisy, method, seeds=1, seed=seed)
    return table


def print_table(title: str, table: Table) -> None:
    def line(cells: Iterable[object]) -> None:
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    columns = list(next(iter(table.values())))
    line([title, *columns])
    line(["---"] * (len(columns) + 1))
    for name, row in table.items():
        line([name, *(f"{np.mean(runs):.1f} ±{half_width(runs):.1f}" for runs in row.values())])
    print()


def plot(tables: Mapping[str, Table], out: Path) -> None:
    figure = Figure(figsize=(11, 3.3), layout="constrained")
    for axes, (title, table) in zip(figure.subplots(1, len(tables)), tables.items(), strict=True):
        for name, row in table.items():
            x = [key for key in row if key != "cv"]
            mean, half = (np.array([f(row[key]) for key in x]) for f in (np.mean, half_width))
            axes.plot(x, mean, marker="o", markersize=3, label=name)
            axes.fill_between(x, mean - half, np.minimum(mean + half, 100), alpha=0.15)
        axes.set(xlabel=title, ylabel="accuracy on unseen classes, %")
        axes.legend(frameon=False)
    figure.savefig(out, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("--config")
    parser.add_argument("--protocol", default="strict")
    parser.add_argument("--seeds", type=int, default=5, help="for the variants")
    parser.add_argument("--curve-seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    folder, seeds = Folder.open(args.path), args.curve_seeds
    config = scored_config(folder.manifest, args.config)
    task, test = forest_task(folder, config, protocol=args.protocol)
    print_table("Method", variants(task, test, args.seeds))
    curves = {
        "λ, the signatures' weight": few_shot(task, test, seeds),
        "η, the same for all attributes": noise(task, test, seeds, per_attribute=False),
        "η, the mean of the attributes' levels": noise(task, test, seeds, per_attribute=True),
    }
    for title, table in curves.items():
        print_table(title, table)
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()

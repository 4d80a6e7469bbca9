"""The four GZSL methods on one dataset, as Markdown rows.

    python benchmarks/gzsl_table.py DIR [ROW...] [--seeds 3] [--backbone NAME]
        [--protocol paper] [--signatures labels]

A ROW is CONFIG, CONFIG:ATTRIBUTES or words:FILE. The rows of the ZSLA paper's table on CUB are
default:seen, default, zsla and words:vectors.txt.
"""

import argparse

from dataset_factory import evaluate_gzsl
from dataset_factory.evaluation.accuracy import half_width
from dataset_factory.evaluation.summary import means
from dataset_factory.schemas.metrics import GZSL_FIGURES


def options_of(row: str) -> dict[str, str]:
    config, _, rest = row.partition(":")
    return (
        {"vectors": rest} if config == "words" else {"config": config, "attributes": rest or "all"}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", metavar="DIR")
    parser.add_argument("rows", nargs="*", default=["default"], metavar="ROW")
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 101), metavar="N")
    parser.add_argument("--backbone")
    parser.add_argument("--protocol", default="strict")
    parser.add_argument("--signatures", choices=["labels"])
    args = vars(parser.parse_args())
    print(f"| Signatures | Method | {' | '.join(GZSL_FIGURES.values())} |\n" + "|---" * 8 + "|")
    for row in args.pop("rows"):
        options = args | options_of(row)
        found = evaluate_gzsl(**options | ({"signatures": None} if "vectors" in options else {}))
        runs = {method: scores.runs for method, scores in found.results.items()}
        runs["mean"] = [means(seed) for seed in zip(*runs.values(), strict=True)]
        for method, seeds in runs.items():
            mean = means(seeds)  # all rows share their test images, so only the seeds vary
            half = {key: half_width([run[key] for run in seeds]) for key in mean}
            cells = " | ".join(f"{mean[key]:.1f} ±{half[key]:.1f}" for key in GZSL_FIGURES)
            print(f"| {found.config}, {found.semantics} | {method} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

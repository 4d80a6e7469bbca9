"""The four GZSL methods on one dataset, as Markdown rows.

    python benchmarks/gzsl_table.py DIR [ROW...] [--seeds 3] [--backbone NAME]

A ROW is CONFIG, CONFIG:ATTRIBUTES or words:FILE. The rows of the ZSLA paper's table on CUB are
default:seen, default, zsla and words:vectors.txt.
"""

import argparse

from dataset_factory import evaluate_gzsl

FIGURES = ("zsl", "seen", "unseen", "harmonic", "calibrated_harmonic", "ausuc")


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
    args = parser.parse_args()
    print("| Signatures | Method | ZSL | S | U | H | Calibrated H | AUSUC |\n" + "|---" * 8 + "|")
    for row in args.rows:
        found = evaluate_gzsl(
            args.path, seeds=args.seeds, backbone=args.backbone, **options_of(row)
        )
        for method, scores in found.results.items():
            cells = [f"{getattr(scores, key):.1f} ±{scores.intervals[key]:.1f}" for key in FIGURES]
            print(
                f"| {found.config}, {found.semantics} | {method} | {' | '.join(cells)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

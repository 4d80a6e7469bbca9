"""Time and peak memory at 4,800 and 48,000 rows.

    python benchmarks/scale.py WORK

The rows repeat 480 small renders, each copy with its own id, bytes and cached features. That takes
15 GB of disk.
"""

import os
import shutil
import sys
from pathlib import Path

from annotate_scale import repeat
from measuring import measure

STEPS = {
    "noise": ("--walr", 0.3),
    "validate": (),
    "info": (),
    "annotate": (),
    "audit": ("--config", "walr-0.3"),
    "publish": ("user/scale", "--dry-run"),
}


def main(work: Path) -> None:
    base = work / "base"
    if not (base / "data/factored").exists():
        measure("generate", base, "--images-per-class", 3, "--size", "64x48", "--quality", "draft")
        measure("annotate", base)
    os.environ["HF_HUB_OFFLINE"] = "1"  # the dry `publish` would look at the repository
    costs = {}
    for rows in (4_800, 48_000):
        shutil.rmtree(path := work / f"rows-{rows}", ignore_errors=True)
        repeat(base, path, rows, "factored", None)
        costs[rows] = {step: measure(step, path, *more) for step, more in STEPS.items()}
    print("| Command | 4,800 rows | 48,000 rows | Time × | Memory × |\n|---|---|---|---|---|")
    for step in STEPS:
        small, large = costs[4_800][step], costs[48_000][step]
        cells = [f"{cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB" for cost in (small, large)]
        ratios = [f"{b / a:.1f}" for a, b in zip(small, large, strict=True)]
        print(f"| `{step}` | {' | '.join(cells + ratios)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

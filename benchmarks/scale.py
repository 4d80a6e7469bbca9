"""Time and peak memory at 4,800 and 48,000 rows.

    python benchmarks/scale.py WORK

The rows repeat 800 small renders under new ids. Features are cached by image content, so
`annotate` is timed with its features cached.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from measuring import measure

from dataset_factory.folder import Folder, create

STEPS = {
    "noise": ("--walr", 0.3),
    "validate": (),
    "info": (),
    "annotate": (),
    "publish": ("user/scale", "--dry-run"),
}


def repeat(source: Path, path: Path, times: int) -> None:
    folder = Folder.open(source)

    def rows() -> Iterator[tuple[str, pa.Table]]:
        for turn in range(times):
            for split, table in folder.batches():
                ids = pa.array([f"{name}-{turn}" for name in table["id"].to_pylist()])
                yield split, table.set_column(0, "id", ids)

    with create(path, folder.manifest.replace(configs={}, assets={})) as editor:
        editor.add_config("default", rows(), folder.manifest.config("default").provenance)
    shutil.copytree(folder.cache / "features", path / ".dataset-factory/features")


def main(work: Path) -> None:
    base = work / "base"
    if not (base / "data/factored").exists():
        measure("generate", base, "--images-per-class", 5, "--size", "64x48", "--quality", "draft")
        measure("annotate", base)
    os.environ["HF_HUB_OFFLINE"] = "1"  # the dry `publish` would look at the repository
    costs = {}
    for times in (6, 60):
        shutil.rmtree(path := work / f"times-{times}", ignore_errors=True)
        repeat(base, path, times)
        costs[times] = {step: measure(step, path, *more) for step, more in STEPS.items()}
    print("| Command | 4,800 rows | 48,000 rows | Time × | Memory × |\n|---|---|---|---|---|")
    for step in STEPS:
        small, large = costs[6][step], costs[60][step]
        cells = [f"{cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB" for cost in (small, large)]
        ratios = [f"{b / a:.1f}" for a, b in zip(small, large, strict=True)]
        print(f"| `{step}` | {' | '.join(cells + ratios)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

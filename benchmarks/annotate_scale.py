"""Time and peak memory of `annotate` on a dataset that is repeated up to a given size.

    python benchmarks/annotate_scale.py DIR WORK --rows 11788 [--method zsla] [--backbone NAME]

repeat.py makes the dataset. Extraction is left out, and holds only one small chunk at a time.
"""

import argparse
import shutil
from pathlib import Path

from measuring import measure
from repeat import repeat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="DIR")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--rows", type=int, action="append", required=True)
    parser.add_argument("--method", default="zsla")
    parser.add_argument("--backbone")
    options = parser.parse_args()
    backbone = ["--backbone", options.backbone] if options.backbone else []
    for rows in options.rows:
        path = options.work / f"{options.method}-{rows}"
        repeat(options.source, path, rows, options.method, options.backbone)
        cost = measure("annotate", path, "--method", options.method, *backbone)
        print(f"{rows:,} rows: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB", flush=True)
        shutil.rmtree(path)


if __name__ == "__main__":
    main()

"""Time and memory of reporting on a rendered dataset, and of exporting it.

    python benchmarks/sharing.py DIR SCRATCH [--only report|export]

DIR is only read. The output is written below SCRATCH, and removed.
"""

import argparse
import tempfile
from pathlib import Path

from measuring import show

from dataset_factory import Folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("scratch", type=Path)
    parts = ["report", "export"]
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    folder, chosen = Folder.open(options.dataset), options.only or parts
    options.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.scratch) as temporary:
        out = Path(temporary)
        if "report" in chosen:
            configs = len(folder.manifest.configs)
            show(f"report, {configs} configs", "report", folder.root, "--out", out)
            print(f"  the page has {(out / 'report.html').stat().st_size / 1e6:.1f} MB")
        for kind in ("coco", "clevr") if "export" in chosen else ():
            show(f"export {kind}", "export", kind, folder.root, out / kind)


if __name__ == "__main__":
    main()

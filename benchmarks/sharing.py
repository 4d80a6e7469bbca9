"""Time and memory of reporting, exporting and publishing a rendered dataset.

    python benchmarks/sharing.py DIR SCRATCH [--only report|export|scaling|upload]

`scaling` is a dry `publish` of the dataset and of one with its rows ten times over. `upload` is
`publish` beside `DatasetDict.push_to_hub` of the same configs. Every request goes to the tests'
Hub stand-in on loopback. DIR is only read, and SCRATCH keeps the large copy between runs.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from measuring import measure

from dataset_factory import Folder, noise
from dataset_factory.pages.editing import create

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.hub import Hub, pointed_at, serving

PEER = """
import sys, datasets
datasets.config.USE_PARQUET_EXPORT = False  # it would ask a host that the stand-in doesn't have
folder, *configs = sys.argv[1:]
for config in configs:
    datasets.load_dataset(folder, config).push_to_hub("bench/peer", config, private=True)
"""


def repeated(source: Folder, path: Path, times: int) -> Path:
    """The `default` rows `times` over under new ids, and a noisy config of them."""

    def rows() -> Iterator[tuple[str, pa.Table]]:
        for copy in range(times):
            for split, table in source.batches():
                ids = pa.array([f"{name}-{copy}" for name in table["id"].to_pylist()])
                yield split, table.set_column(table.schema.get_field_index("id"), "id", ids)

    if not (path / "manifest.json").exists():
        with create(path, source.manifest.replace(configs={}, assets={})) as editor:
            editor.add_config("default", rows(), source.manifest.config("default").provenance)
    noise(path, 0.3)
    return path


def show(what: str, *arguments: object) -> tuple[float, float]:
    cost = measure(*arguments)
    print(f"{what:<44}{cost.seconds:7.1f} s{cost.peak_mb:7.0f} MB", flush=True)
    return cost


def report(folder: Folder, out: Path) -> None:
    show(f"report, {len(folder.manifest.configs)} configs", "report", folder.root, "--out", out)
    print(f"  the page has {(out / 'report.html').stat().st_size / 1e6:.1f} MB")


def scaling(folder: Folder, scratch: Path) -> None:
    rows = sum(folder.manifest.config("default").rows.values())
    small, large = (
        show(
            f"publish --dry-run, {rows * times:,} rows",
            *("publish", repeated(folder, scratch / f"times-{times}", times), "bench/dry"),
            "--dry-run",
        )
        for times in (1, 10)
    )
    print(f"  {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.2f} times the memory")


def upload(path: Path, hub: Hub) -> None:
    show("publish, 2 configs", "publish", path, "bench/ours")
    show("publish again, unchanged", "publish", path, "bench/ours")
    began = time.perf_counter()
    command = [sys.executable, "-c", PEER, str(path), "default", "walr-0.3"]
    subprocess.run(command, check=True, capture_output=True)
    print(f"{'load_dataset and push_to_hub, 2 configs':<44}{time.perf_counter() - began:7.1f} s")
    for name, repo in hub.repos.items():
        sent = sum(map(len, repo.large.values())) / 1e6
        print(f"  {name}: {sent:.0f} MB in {len(repo.commits) - 1} commits")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("scratch", type=Path)
    parts = ["report", "export", "scaling", "upload"]
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    folder, chosen = Folder.open(options.dataset), options.only or parts
    options.scratch.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=options.scratch) as temporary,
        serving() as hub,
        pointed_at(hub, Path(temporary).resolve() / "hf-home"),
    ):
        if "report" in chosen:
            report(folder, Path(temporary))
        for kind in ("coco", "clevr") if "export" in chosen else ():
            show(f"export {kind}", "export", kind, folder.root, Path(temporary) / kind)
        if "scaling" in chosen:
            scaling(folder, options.scratch)
        if "upload" in chosen:
            upload(repeated(folder, options.scratch / "times-1", 1), hub)


if __name__ == "__main__":
    main()

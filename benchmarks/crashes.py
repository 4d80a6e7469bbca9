"""Kill each writing command at random moments, and run pairs of them at once on one folder.

    python benchmarks/crashes.py WORK [KILLS PER COMMAND]

After each, the folder must validate, still have its configs, and load with `datasets`. A killed
command must finish when it is run again.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import datasets
from measuring import COMMAND, measure

import dataset_factory as df

SMALL = ("--classes", "32", "--images-per-class", "4", "--size", "96x72", "--quality", "draft")
SWEEP = ("--method", "factored", "--walr", "0.1", "--seeds", "1", "--gzsl", "none")
#: The words before and after the folder.
CHANGES = [
    (["noise"], ["--walr", "0.2"]),
    (["annotate"], ["--seed", "1"]),
    (["evaluate", "attributes"], []),
    (["evaluate", "gzsl"], ["--method", "eszsl"]),
    (["evaluate", "forest"], ["--config", "factored", "--method", "dap"]),
    (["audit"], []),
    (["sweep"], [*SWEEP]),
]


def start(arguments: Sequence[object]) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.Popen(command, stdout=quiet, stderr=quiet, start_new_session=True)


def check(path: Path, configs: Sequence[str]) -> None:
    """Loading comes first, since `validate` would finish an interrupted commit."""
    for config in {*configs, *datasets.get_dataset_config_names(str(path))}:
        assert datasets.load_dataset(str(path), config, cache_dir=str(path.parent / "cache"))[
            "train"
        ].num_rows
    df.validate(path)


def fresh(path: Path, base: Path | None) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if base:
        shutil.copytree(base, path)


def kill_often(arguments: Sequence[object], path: Path, base: Path | None, kills: int) -> None:
    """Most writing comes late in a command, so most kills do too."""
    rng, configs = random.Random(0), list(df.info(base).configs) if base else []
    fresh(path, base)
    seconds, landed = measure(*arguments).seconds, 0
    expected = df.Folder.open(path).manifest
    while landed < kills:
        fresh(path, base)
        process = start(arguments)
        time.sleep(seconds * rng.triangular(0.2, 1, 0.9))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            landed += 1
        else:
            seconds *= 0.8
        process.wait()
        if finished := (path / "manifest.json").exists():
            check(path, configs)
        if base or not finished:
            start(arguments).wait()
        check(path, configs)
        assert df.info(path).configs.keys() == expected.configs.keys()
    print(f"{arguments[0]} {arguments[1] if arguments[1] != path else ''}: {landed} kills survived")


def main(work: Path, kills: int) -> None:
    datasets.disable_progress_bars()
    base, path = work / "base", work / "copy"
    measure("generate", base, *SMALL)
    measure("annotate", base)
    shutil.rmtree(work / "xlsa", ignore_errors=True)
    measure("export", "xlsa", base, work / "xlsa")
    kill_often(["generate", path, *SMALL], path, None, kills)
    kill_often(["import", "xlsa", work / "xlsa", path], path, None, kills)
    commands = [[*before, path, *after] for before, after in CHANGES]
    for arguments in commands:
        kill_often(arguments, path, base, kills)
    for pair in zip(commands, [*commands[1:], commands[0]], strict=True):
        fresh(path, base)
        codes = [process.wait() for process in [start(arguments) for arguments in pair]]
        check(path, ["default", "factored"])
        print(f"{pair[0][0]} beside {pair[1][0]}: exit codes {codes}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), int(sys.argv[2]) if len(sys.argv) > 2 else 3)

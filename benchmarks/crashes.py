"""Kill each writing command at random moments, and run pairs of them at once on one folder.

    python benchmarks/crashes.py WORK [KILLS PER COMMAND]

After each, the folder must validate, still have its configs, and load with `datasets`. A killed
command must finish when it is run again.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import datasets
from commands import write_labels
from huggingface_hub.utils import disable_progress_bars
from measuring import COMMAND, measure

import dataset_factory as df

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.hub import pointed_at, serving
from support.mini_cub import make_cub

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


def check(dataset: Path | str, configs: Sequence[str]) -> None:
    """Loading comes first, since `validate` would finish an interrupted commit."""
    with tempfile.TemporaryDirectory() as cache:
        for config in {*configs, *datasets.get_dataset_config_names(str(dataset))}:
            assert datasets.load_dataset(str(dataset), config, cache_dir=cache)["train"].num_rows
    df.validate(dataset)


def fresh(path: Path, base: Path | None) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if base:
        shutil.copytree(base, path)


def kill_often(
    arguments: Sequence[object],
    kills: int,
    reset: Callable[[], None],
    finished: Callable[[], bool],
    verify: Callable[[], None],
) -> None:
    """`verify` must pass after a kill if the work was `finished`, and else after a second run.

    Most writing comes late in a command, so most kills do too.
    """
    rng, landed = random.Random(0), 0
    reset()
    seconds = measure(*arguments).seconds
    while landed < kills:
        reset()
        process = start(arguments)
        time.sleep(seconds * rng.triangular(0.2, 1, 0.9))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            landed += 1
        else:
            seconds *= 0.9
        process.wait()
        if not finished():
            measure(*arguments)
        verify()
    name = " ".join(str(word) for word in arguments[:2] if str(word).isalpha())
    print(f"{name}: {landed} kills survived", flush=True)


def kill_a_maker(arguments: Sequence[object], path: Path, kills: int) -> None:
    """A command that makes a dataset at `path`."""
    exists = (path / "manifest.json").exists
    verify = partial(check, path, ["default"])
    kill_often(arguments, kills, partial(fresh, path, None), exists, verify)


def kill_a_changer(arguments: Sequence[object], path: Path, base: Path, kills: int) -> None:
    def loads_but_is_run_again() -> bool:
        verify()
        return False

    verify = partial(check, path, list(df.info(base).configs))
    kill_often(arguments, kills, partial(fresh, path, base), loads_but_is_run_again, verify)


def kill_an_export(base: Path, out: Path, kills: int) -> None:
    def verify() -> None:
        assert len(list(out.glob("images/*/*"))) == df.validate(base).rows
        assert len([json.loads(file.read_bytes()) for file in out.rglob("*.json")]) == 3

    arguments = ["export", "coco", base, out]
    kill_often(arguments, kills, partial(fresh, out, None), out.exists, verify)


def kill_hub_commands(base: Path, own: Path, photos: Path, path: Path, kills: int) -> None:
    """Against the tests' stand-in. A killed `publish` leaves the old dataset or the new one."""
    configs = list(df.info(base).configs)

    def publish_one_config() -> None:
        hub.repos.clear()
        fresh(path, base)
        df.publish(path, "user/renders", config="default")

    def loads_but_is_run_again() -> bool:
        verify(["default"])
        return False

    def verify(wanted: Sequence[str] = configs) -> None:
        check("user/renders", wanted)

    with serving() as hub, pointed_at(hub, path.parent / "hf-home"):
        arguments = ["publish", path, "user/renders"]
        kill_often(arguments, kills, publish_one_config, loads_but_is_run_again, verify)
        kill_a_maker(["pull", "user/renders", path], path, kills)
        df.publish(own, "user/labels")
        kill_a_maker(["join", "user/labels", photos, path], path, kills)


def main(work: Path, kills: int) -> None:
    datasets.disable_progress_bars()
    disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    base, path, inputs = work / "base", work / "copy", work / "inputs"
    measure("generate", base, *SMALL)
    measure("annotate", base)
    fresh(inputs, None)
    measure("export", "xlsa", base, inputs / "xlsa")
    measure("export", "coco", base, inputs / "coco")
    photos, labels = inputs / "coco/images", inputs / "coco/labels.csv"
    write_labels(labels)
    measure("import", "folder", photos, inputs / "own", "--labels", labels)
    make_cub(inputs)
    kill_a_maker(["generate", path, *SMALL], path, kills)
    kill_a_maker(["import", "xlsa", inputs / "xlsa", path], path, kills)
    kill_a_maker(["import", "cub", inputs, path], path, kills)
    kill_a_maker(["import", "folder", photos, path, "--labels", labels], path, kills)
    kill_an_export(base, path, kills)
    kill_hub_commands(base, inputs / "own", photos, path, kills)
    commands = [[*before, path, *after] for before, after in CHANGES]
    for arguments in commands:
        kill_a_changer(arguments, path, base, kills)
    for pair in zip(commands, [*commands[1:], commands[0]], strict=True):
        fresh(path, base)
        codes = [process.wait() for process in [start(arguments) for arguments in pair]]
        check(path, ["default", "factored"])
        print(f"{pair[0][0]} beside {pair[1][0]}: exit codes {codes}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), int(sys.argv[2]) if len(sys.argv) > 2 else 3)

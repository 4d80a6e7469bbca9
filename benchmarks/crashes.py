"""Kill each writing command at random moments, and run pairs of them at once on one folder.

    python benchmarks/crashes.py WORK [--kills 3] [--only-edits]

After each, the folder must validate, still have its configs, and load with `datasets`. A killed
command must finish when it is run again. A killed edit must leave the state before it or the state
after it, and `undo` must still work.
"""

import argparse
import json
import math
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
from itertools import pairwise
from pathlib import Path

import datasets
from commands import write_labels
from huggingface_hub.utils import disable_progress_bars
from measuring import COMMAND, measure

import dataset_factory as df
from dataset_factory.folder import transaction

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.folders import rows
from support.hub import pointed_at, serving
from support.mini_cub import make_cub
from support.own_photos import make_own, write_csv, write_photos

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


def state(path: Path) -> object:
    manifest = df.Folder.open(path).manifest
    configs = {name: rows(path, name) for name in manifest.configs}
    return manifest.vocabulary, manifest.classes, [e.summary for e in manifest.history], configs


def while_locked(arguments: Sequence[object], path: Path, kill_after: float = math.inf) -> float:
    """Run an edit, and give the seconds for which it held the lock, or kill it in that time.

    Most of a command's life is spent on imports, where a kill would prove nothing.
    """
    process, drafts = start(arguments), transaction.drafts(path)
    while not drafts.exists() and process.poll() is None:
        time.sleep(0.001)
    began = time.monotonic()
    while drafts.exists() and process.poll() is None and time.monotonic() - began < kill_after:
        time.sleep(0.001)
    seconds = time.monotonic() - began
    if seconds >= kill_after:
        process.kill()
    assert process.wait() == 0 or seconds >= kill_after
    return seconds


def kill_an_edit(arguments: Sequence[object], path: Path, base: Path, kills: int) -> None:
    """Half of the kills come in the last tenth, where the commit is."""
    rng, landed, committed = random.Random(0), 0, 0
    fresh(path, base)
    seconds, before, after = while_locked(arguments, path), state(base), state(path)
    while landed < kills:
        fresh(path, base)
        moment = seconds * rng.uniform(0.9 * (landed % 2), 1)
        if while_locked(arguments, path, moment) < moment:
            seconds *= 0.95
            continue
        landed += 1
        check(path, ["default"])
        if state(path) == before != after or arguments[0] == "purge":
            measure(*arguments)
        else:
            committed += 1
        assert state(path) == after
        if len(df.info(path).history) > len(df.info(base).history):
            df.undo(path)
            assert state(path) == before
    print(f"{arguments[0]}: {landed} kills survived, {committed} after the commit", flush=True)


def crash_edits(work: Path, kills: int) -> None:
    """Each edit is killed, and then run at once with another, after which both must be there."""
    fresh(inputs := work / "edits", None)
    inputs.mkdir(parents=True)
    base, path = make_own(inputs), inputs / "copy"
    df.noise(base, 0.3)
    df.remove(base, "22.jpg")
    df.annotate(base, "score-noise", eta=0.2)
    edits: list[list[object]] = [
        ["add", path, write_photos(inputs / "more", range(30, 80))],
        ["remove", path, "0.jpg", "2.jpg"],
        ["remove", path, "--config", "walr-0.3"],
        ["relabel", path, write_csv(inputs / "fix.csv", ["image", "striped"], ["1.jpg", 0])],
        ["rename", path, "shiny", "glossy"],
        ["rename", path, "a", "first"],
    ]
    others = [["undo", path], ["refresh", path], ["fill", path], ["purge", path]]
    for arguments in (*edits, *others):
        kill_an_edit(arguments, path, base, kills)
    for pair in (*pairwise([*edits, edits[0]]), *((other, edits[4]) for other in others)):
        fresh(path, base)
        codes = [process.wait() for process in [start(arguments) for arguments in pair]]
        check(path, ["default"])
        steps = sum({"undo": -1}.get(str(words[0]), words in edits) for words in pair)
        assert codes == [0, 0] and len(df.info(path).history) == 1 + steps
        print(f"{pair[0][0]} beside {pair[1][0]}: both landed", flush=True)


def crash_other_commands(work: Path, kills: int) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--kills", type=int, default=3, help="For each command.")
    parser.add_argument("--only-edits", action="store_true")
    options = parser.parse_args()
    datasets.disable_progress_bars()
    disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    df.set_verbosity("ERROR")
    crash_edits(options.work.absolute(), options.kills)
    if not options.only_edits:
        crash_other_commands(options.work.absolute(), options.kills)


if __name__ == "__main__":
    main()

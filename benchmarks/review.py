"""How long the review page makes a person wait, in headless Chromium.

    python benchmarks/review.py DATASET [--rows 48000]

It works on a temporary dataset that repeats DATASET's photos, with one in a hundred labelled, and
takes its features from DATASET's cache. It measures while a fit runs, and between fits. A time runs
from the key or the filter until the photos on screen are decoded. The `test` extra has the
browser's driver.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from measuring import COMMAND

from dataset_factory import Folder
from dataset_factory.editing import create
from dataset_factory.folder.edits.rewriting import with_column
from dataset_factory.schemas.labels import from_matrix, to_matrix

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import DESKTOP, chromium, until, visit
from support.review_page import Page
from support.reviewing import ask

#: Does something, and gives the milliseconds until each condition has held, one after the other.
_TIMED = """
const [done, began, times] = [arguments[0], performance.now(), []];
const images = () => [...document.querySelectorAll("section:not([hidden]) img")];
const before = images()[0];
const onScreen = () => images().filter((i) => i.getBoundingClientRect().top < innerHeight);
const answered = () => images()[0] && images()[0] !== before;
const shown = () => answered() && onScreen().every((i) => i.naturalWidth);
const saved = () => !store.unsent();
const down = (key) => new KeyboardEvent("keydown", {key, bubbles: true});
const press = (key) => document.body.dispatchEvent(down(key));
%s;
const conditions = [%s];
(function check() {
  while (conditions[times.length]?.()) times.push(performance.now() - began);
  times.length < conditions.length ? setTimeout(check, 2) : done(times);
})();
"""
Times = dict[str, list[float]]


def repeated(source: Folder, path: Path, rows: int) -> None:
    """The copies of a photo have the same bytes, and so share their cached features."""
    rng = np.random.default_rng(0)

    def tables() -> Iterator[tuple[str, pa.Table]]:
        left = rows
        for turn in count():
            for split, whole in source.batches():
                table = whole.slice(0, left)
                ids = pa.array(f"{turn}/{row_id}" for row_id in table["id"].to_pylist())
                labels = np.where(
                    rng.random((len(ids), 1)) < 0.01, to_matrix(table["attributes"]), -1
                )
                table = with_column(table, "attributes", from_matrix("attributes", labels))
                yield split, with_column(table, "id", ids)
                if not (left := left - len(table)):
                    return

    with create(path, source.manifest.replace(configs={}, assets={}, history=())) as editor:
        editor.add_config("default", tables(), source.manifest.config("default").provenance)
    (path / source.cache.name / "features").symlink_to(source.cache / "features")


def measure(page: Page, question: Any, answers: int, before_each: Callable[[], None]) -> Times:
    found: Times = defaultdict(list)
    answer = (question.options or ["yes"])[0]

    def timed(action: str, conditions: dict[str, str]) -> None:
        before_each()
        script = _TIMED % (action, ", ".join(conditions.values()))
        for name, taken in zip(conditions, page.browser.execute_async_script(script), strict=True):
            found[name].append(taken)

    page.go("view=label&queue=teach")  # a random sample would have no guesses to accept
    for _ in range(answers):
        page.photo()
        time.sleep(0.3)
        timed("press('1'); press('Enter')", {"The next photo": "shown", "Saved": "saved"})
    for query in (
        {"view": "browse", "split": "train"},
        {"view": "browse", "origin": "model"},
        {"view": "browse", "name": "1/"},
        {"view": "grid"},
        {"view": "grid", "question": question.name, "answer": answer, "origin": "any"},
    ):
        conditions = {"A filter answers": "answered", "All its photos on screen": "shown"}
        timed(f"go({json.dumps(query)})", conditions)
        time.sleep(1)
    return found


def time_page(path: Path) -> None:
    """This answers some of the dataset's photos."""
    question = Folder.open(path).manifest.vocabulary.questions[0]
    with chromium() as browser:
        command = [*COMMAND, "review", str(path), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                link = json.loads(server.stdout.readline())["url"]

                def busy() -> bool:
                    jobs = ask(link, "sync", tab="benchmark")["status"]["jobs"]
                    if error := jobs["fit"]["error"]:
                        sys.exit(error)
                    return any(job["running"] for job in jobs.values())

                def rest() -> None:
                    until(lambda: not (busy() and time.sleep(1) is None), 3600)

                began = time.perf_counter()
                rest()
                print(f"The first model is fitted after {time.perf_counter() - began:.0f} s.")
                visit(browser, link, DESKTOP)
                page = Page(browser)
                fitting = measure(page, question, 10, lambda: ask(link, "start", job="fit"))
                idle = measure(page, question, 5, rest)
            finally:
                server.kill()
    print("| Median (longest), ms | While a fit runs | Between fits |\n|---|---|---|")
    for name in fitting:
        cells = (
            f"{statistics.median(t[name]):,.0f} ({max(t[name]):,.0f})" for t in (fitting, idle)
        )
        print(f"| {name} |", " | ".join(cells), "|")


def main(source: Path, rows: int) -> None:
    with TemporaryDirectory() as scratch:
        repeated(Folder.open(source), path := Path(scratch, "dataset"), rows)
        time_page(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="DATASET")
    parser.add_argument("--rows", type=int, default=48_000)
    main(**vars(parser.parse_args()))

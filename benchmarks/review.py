"""How long the review page makes a person wait, in headless Chromium.

    python benchmarks/review.py DATASET

DATASET has unlabelled train rows, and gains some answers. repeat.py makes a large
one. Times run until the photos are decoded, first while the first model is being fitted and then
after it. The `test` extra has the browser's driver.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from measuring import COMMAND

from dataset_factory.review.session import RETRAIN_EVERY

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import DESKTOP, chromium, until, visit
from support.reviewing import ask

#: Does something, and gives the milliseconds until a condition holds and its images are there.
_TIMED = """
const done = arguments[0], began = %s;
const images = () => [...document.querySelectorAll("section:not([hidden]) img")].slice(0, 12);
const before = images()[0];
%s;
const check = () => (%s) ? done(performance.now() - began) : setTimeout(check, 2);
check();
"""
_SHOWN = "images()[0] && images()[0] !== before && images().every((i) => i.naturalWidth)"


def timed(browser: Any, action: str, until: str = _SHOWN) -> float:
    return browser.execute_async_script(_TIMED % ("performance.now()", action, until))


def measure(browser: Any, link: str, answers: int) -> dict[str, list[float]]:
    visit(browser, link, DESKTOP)
    opened = browser.execute_async_script(_TIMED % (0, "", "images()[0]?.naturalWidth"))
    found = {"Opening the page": [opened], "The next photo": [], "Saved": [], "A filter": []}
    for _ in range(answers):
        time.sleep(0.5)
        shown = timed(browser, "labelView.key({key: '1'}); labelView.key({key: 'Enter'})")
        found["The next photo"].append(shown)
        found["Saved"].append(shown + timed(browser, "", "!unwritten"))
    first = ask(link, "browse", origin="reviewed")["rows"][0]["given"].index(1)
    name = ask(link, "status")["attributes"][first]
    for query in ({"split": "train"}, {"attribute": name}, {"origin": "none"}, {"page": 300}):
        state = json.dumps({"view": "browse", **query})
        found["A filter"].append(timed(browser, f"location.hash = addressOf({state})"))
    return found


def main(path: str) -> None:
    began = time.perf_counter()
    command = [*COMMAND, "review", path, "--json"]
    with chromium() as browser, subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            started = time.perf_counter()
            link = json.loads(server.stdout.readline())["url"]
            print(f"The link is printed after {time.perf_counter() - started:.1f} s.")
            busy = measure(browser, link, RETRAIN_EVERY)
            until(lambda: time.sleep(1) or not ask(link, "status")["training"]["running"], 3600)
            if error := ask(link, "status")["training"]["error"]:
                sys.exit(error)
            print(f"The models are fitted after {time.perf_counter() - began:.0f} s.")
            idle = measure(browser, link, RETRAIN_EVERY - 1)
        finally:
            server.kill()
    print("| Median (longest), ms | While fitting | Between fits |\n|---|---|---|")
    for name in busy:
        cells = (f"{statistics.median(t[name]):,.0f} ({max(t[name]):,.0f})" for t in (busy, idle))
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(sys.argv[1])

"""The clicks and keys that it takes to correct one question, in the grid and one photo at a time.

    python benchmarks/review_actions.py DATASET [--taught 1200]

DATASET has exactly one pair of adjective and part for each photo, which gives three questions: the
adjective, the part and the pair. The page's model learns from `--taught` train photos. A program
that knows the true answers then corrects 200 test photos in the grid, in headless Chromium. Picking
an option counts as one action. One at a time, a photo takes Enter, and a wrong one a pick too.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dataset_factory as df
from dataset_factory.folder.stored_photos import photos_by_id
from dataset_factory.schemas.answers import to_answers
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import DESKTOP, chromium, until, visit
from support.review_page import Page
from support.reviewing import ask

PHOTOS = 200
QUESTIONS: dict[str, Callable[[Attribute], str | None]] = {
    "adjective": lambda attribute: attribute.adjective,
    "part": lambda attribute: attribute.part,
    "pair": lambda attribute: attribute.name,
}
#: The guesses that the page would confirm now, once all that are on screen count as seen.
_SEEN = """
const all = [...document.querySelectorAll("#sheet figure")];
const clear = ({top, bottom}) => top > 70 && bottom < innerHeight - 110;
const box = (f) => f.firstChild.getBoundingClientRect();
const waiting = all.filter((f) => f.querySelector(".chip.guess"));
const late = waiting.some((f) => !f.matches(".seen") && clear(box(f)));
const seen = waiting.filter((f) => f.matches(".seen"));
return document.body.ariaBusy === "false" && !late && seen.length && seen.map((f) => [
  f.querySelector("img").alt, f.querySelector(".chip").textContent,
  [...f.querySelectorAll(".other")].map((button) => button.textContent.slice(3)),
]);
"""


def one_question(source: df.Folder, path: Path, name: str, taught: int) -> dict[str, str]:
    """Write the dataset, and give the true answers of its unlabelled photos."""
    labels, rng = source.labels(), np.random.default_rng(0)
    options = [str(QUESTIONS[name](a)) for a in source.manifest.vocabulary.attributes]
    truth = {i: options[c] for i, c in zip(labels.ids, labels.attributes.argmax(1), strict=True)}
    tested = set(rng.permutation(labels.ids[labels.split != "train"])[:PHOTOS])
    train = set(rng.permutation(labels.ids[labels.split == "train"])[:taught])
    names = [f"{name}::{option}" for option in dict.fromkeys(options)]
    vocabulary = Vocabulary(
        attributes=[Attribute(name=n, seen=True) for n in names], one_of=[names]
    )
    rows = (
        {
            "id": i,
            "image": photo,
            "split": "train",
            "attributes": [-1 if i in tested else int(n == f"{name}::{truth[i]}") for n in names],
        }
        for i, photo in photos_by_id(source, train | tested)
    )
    df.write_dataset(path, rows, vocabulary=vocabulary)
    (path / source.cache.name / "features").symlink_to(source.cache / "features")
    return {i: truth[i] for i in tested}


def correct(page: Page, truth: dict[str, str]) -> tuple[int, int]:
    """Work through the grid a screen at a time. Gives the wrong guesses, and the actions."""
    wrong = actions = 0

    def click(selector: str, text: str | None = None) -> None:
        nonlocal actions
        actions += 1
        page.browser.execute_script(
            "const [selector, text] = arguments; [...document.querySelectorAll(selector)]"
            ".find((e) => text === null || e.textContent === text).click()",
            *(selector, text),
        )

    left = len(truth)
    while left:
        seen, others = until(lambda: page.browser.execute_script(_SEEN)), {}
        for photo, guess, offered in seen:
            wrong += guess != truth[photo]
            if truth[photo] in offered:
                click(f"figure:has([alt='{photo}']) .other", f"or {truth[photo]}")
            elif guess != truth[photo]:
                others.setdefault(truth[photo], []).append(photo)
        for answer, photos in others.items():
            for photo in photos:
                click(f".frame:has([alt='{photo}'])")
            click("#giving .choices .name", answer)
        click("#confirm")
        left -= len(seen)
    page.said("Saved")
    return wrong, actions


def run(page: Page, path: Path, truth: dict[str, str]) -> tuple[int, int]:
    server = df.review(path, wait=False, on_ready=id)
    assert server
    with server:
        until(
            lambda: ask(server.url, "sync", tab="benchmark")["status"]["jobs"]["fit"]["runs"], 900
        )
        visit(page.browser, f"{server.url}#view=grid&origin=model", DESKTOP)
        found = correct(page, truth)
    folder = df.Folder.open(path)
    answers = to_answers(folder.labels().align(truth).attributes, folder.manifest.vocabulary)
    assert answers[:, 0].tolist() == list(truth.values())
    return found


def main(source: Path, taught: int) -> None:
    print(
        "| Question | Wrong guesses | One at a time | In the grid | Share |\n|---|---|---|---|---|"
    )
    with TemporaryDirectory() as scratch, chromium() as browser:
        for name in QUESTIONS:
            truth = one_question(df.Folder.open(source), path := Path(scratch, name), name, taught)
            wrong, actions = run(Page(browser), path, truth)
            singly = len(truth) + wrong
            print(
                f"| {name} | {wrong} | {singly} | {actions} | {actions / singly:.0%} |", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, metavar="DATASET")
    parser.add_argument("--taught", type=int, default=1200)
    main(**vars(parser.parse_args()))

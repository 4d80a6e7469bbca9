"""Running the examples of a page of the docs."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

from dataset_factory import cli

ROOT = Path(__file__).parents[2]


def blocks(page, kind=r"\w*"):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```$", (ROOT / page).read_text(), re.M | re.S)
    return [dedent(text) for language, text in found if re.fullmatch(kind, language)]


def commands(page):
    lines = "".join(blocks(page, "sh|")).replace("\\\n", " ").splitlines()
    ours = (line.partition(" > ")[0] for line in lines if line.startswith("dataset-factory "))
    return [shlex.split(line, comments=True)[1:] for line in ours]


def run(words):
    assert not cli.app.main(words, standalone_mode=False)


def run_python(page, **names):
    for block in blocks(page, "python"):
        exec(block, names)
    return names

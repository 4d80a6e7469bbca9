"""The docs' examples. All commands are parsed, and the guides are run at a small size."""

import re
from functools import partial

import pytest
import typer

import dataset_factory as df
from dataset_factory import cli
from support.docs import ROOT, commands, run, run_python
from support.hub import pointed_at, serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = {"classes": 32, "images_per_class": 3, "size": "96x72", "quality": "draft"}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    return tmp_path


def run_against_a_stand_in(words, home):
    with serving() as hub, pointed_at(hub, home):
        run(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for words in commands(page):
        command = typer.main.get_command(cli.full_app())
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)
    text = page.read_text()
    for script in re.findall(r"benchmarks/\w+\.py", text):
        assert (ROOT / script).is_file()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_and_the_python_examples(here, monkeypatch):
    monkeypatch.setattr(df, "generate", partial(df.generate, **SMALL), raising=False)
    small = [word for k, v in SMALL.items() for word in (f"--{k.replace('_', '-')}", str(v))]
    for words in commands("README.md"):
        if words[0] == "publish":
            run_against_a_stand_in(words, here / "hub")
        elif "cub" not in words:
            run(words + small * (words[0] == "generate"))
    assert run_python("README.md")["data"].num_rows == {
        "train": 32,
        "test_seen": 16,
        "test_unseen": 48,
    }
    assert run_python("docs/commands.md")["signatures"].shape == (32, 24)
    assert run_python("docs/rendering.md")["same"].size == (96, 72)

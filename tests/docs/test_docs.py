"""The docs' examples. All commands are parsed, and the guides are run at a small size."""

import re
from functools import partial

import pytest

import dataset_factory as df
from dataset_factory import cli
from dataset_factory.schemas.flags import command_words
from support.docs import ROOT, commands, run, run_python
from support.hub import pointed_at, serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SMALL = {"classes": 32, "images_per_class": 3, "size": "96x72", "quality": "draft"}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    return tmp_path


def run_against_a_stand_in(words, home):
    with serving() as hub, pointed_at(hub, home):
        run(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_commands_parse_and_links_lead_somewhere(page):
    for words in commands(page):
        command = cli.command_for(words)
        command.make_context(command.name, words[len(command_words(command.name)) :])
    text = page.read_text()
    for script in re.findall(r"benchmarks/\w+\.py", text):
        assert (ROOT / script).is_file()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_every_page_command_and_folder_is_named():
    linked = re.findall(r"\]\(([^)#]*\.md)", (ROOT / "README.md").read_text())
    assert {page.relative_to(ROOT).as_posix() for page in PAGES[1:]} <= set(linked)
    listed = (ROOT / "docs/commands.md").read_text().replace("-", " ")
    typed = (ROOT / "dataset_factory/__init__.py").read_text()
    for name in df.COMMANDS:
        assert f"`{name.replace('_', ' ')}" in listed and f" as {name}\n" in typed
    architecture = (ROOT / "docs/architecture.md").read_text()
    for top in ("dataset_factory", "annotators", "render", "schemas"):
        for package in (ROOT / top).rglob("__init__.py"):
            assert f"{package.parent.name}/`" in architecture


def test_the_readme_and_the_python_examples(here, monkeypatch):
    monkeypatch.setattr(df, "generate", partial(df.generate, **SMALL), raising=False)
    small = [word for k, v in SMALL.items() for word in (f"--{k.replace('_', '-')}", str(v))]
    for words in commands("README.md"):
        if "shoes" in words:  # the tutorial's test runs these
            continue
        if words[0] == "publish":
            run_against_a_stand_in(words, here / "hub")
        else:
            run(words + small * (words[0] == "generate"))
    assert run_python("README.md")["data"].num_rows == {
        "train": 32,
        "test_seen": 16,
        "test_unseen": 48,
    }
    assert run_python("docs/python-api.md")["signatures"].shape == (32, 24)
    assert run_python("docs/rendering.md")["same"].size == (96, 72)

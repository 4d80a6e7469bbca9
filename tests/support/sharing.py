"""Fixtures for the tests of the Hub, the pages and the exports."""

import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub.utils import _http

import dataset_factory as api
from dataset_factory.folder.selection import with_configs
from dataset_factory.hub import retrying, staging
from support.hub import pointed_at, serving
from support.hub_samples import AWKWARD_NAMES, add_annotation, add_results, make_photos
from support.hub_store import Repo
from support.toy import make_toy

_LOADED, _VALID = set(), set()


def validate_once(path):
    """Most tests publish the same bytes, which need be validated only once."""
    files = [*Path(path).glob("*.*"), *Path(path).glob("data/*/*")]
    content = frozenset((file.name, file.read_bytes()) for file in files if file.is_file())
    if not content or content not in _VALID:
        api.validate(path)
        _VALID.add(content)


def check_loads_once(root, manifest):
    """Likewise, `datasets` need open the same files only once."""
    configs = {name: (*config.shards,) for name, config in manifest.configs.items()}
    if new := [name for name in configs if (name, configs[name]) not in _LOADED]:
        staging.check_loads(root, with_configs(manifest, new))
        _LOADED.update(configs.items())


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """Every test here runs against its own stand-in. Waits are listed in `hub.waits`, not slept."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dataset_factory.operations.publish.check_loads", check_loads_once)
    monkeypatch.setattr("dataset_factory.operations.publish.validate", validate_once)
    with serving() as server, pointed_at(server, tmp_path / "hf-home"):
        server.waits = []
        clock = SimpleNamespace(**{**vars(time), "sleep": server.waits.append})
        monkeypatch.setattr(retrying, "time", clock)
        monkeypatch.setattr(_http, "time", clock)
        yield server


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("sharing")
    make_toy(root / "toy", per_class=4)
    make_photos(root / "toy", root / "imported", root / "photos")
    make_toy(root / "full", per_class=4, class_names=AWKWARD_NAMES)
    api.noise(root / "full", 0.5)
    for name in ("full", "imported"):
        add_annotation(root / name)
        add_results(root / name)
    return root


@pytest.fixture
def toy(originals, tmp_path):
    """Shareable images, with only the `default` config."""
    return shutil.copytree(originals / "toy", tmp_path / "toy")


@pytest.fixture
def full(originals, tmp_path):
    """With noise, an annotation, every kind of result, and awkward class names."""
    return shutil.copytree(originals / "full", tmp_path / "full")


@pytest.fixture
def imported(originals, tmp_path):
    """Photos that are not the user's to share, with an annotation."""
    return shutil.copytree(originals / "imported", tmp_path / "imported")


@pytest.fixture
def released(hub):
    """A repository as the first release published it."""
    root = Path(__file__).parents[1] / "fixtures" / "format-1" / "dataset"
    files = (path for path in root.rglob("*") if path.is_file())
    repo = hub.repos["someone/old"] = Repo("someone/old")
    repo.commit({path.relative_to(root).as_posix(): path.read_bytes() for path in files})
    return repo


@pytest.fixture
def loaded(load):
    """The rows that `datasets` gives, by split and with images as stored, without `answers`."""
    import datasets

    def loaded(source, config="default", **options):
        splits = load(source, config, **options)
        if "answers" in next(iter(splits.values())).features:
            splits = splits.remove_columns("answers")
        if "image" in next(iter(splits.values())).features:
            splits = splits.cast_column("image", datasets.Image(decode=False))
        return {split: list(rows) for split, rows in splits.items()}

    return loaded


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """A few real renders, with a noisy config. Tests must not change it."""
    path = tmp_path_factory.mktemp("rendered") / "alpha"
    api.generate(path, classes=8, images_per_class=2, quality="draft", size="160x120", workers=1)
    api.noise(path, 0.5)
    return path

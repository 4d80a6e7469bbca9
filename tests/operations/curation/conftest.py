import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

import dataset_factory as df
from dataset_factory.folder import shards
from support.clothes import make_clothes, with_model
from support.mini_cub import make_cub
from support.own_photos import make_own
from support.toy import make_toy

RELEASED = Path(__file__).parents[2] / "fixtures/format-1/dataset"


@contextmanager
def small_shards():
    """Several shards to a split, even in these small datasets."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "GROUP_ROWS", 5)
        patch.setattr(shards, "MOST_GROUP_ROWS", 5)
        patch.setattr(shards, "SHARD_ROWS", 10)
        yield


@pytest.fixture(autouse=True)
def with_small_shards():
    with small_shards():
        yield


@pytest.fixture(scope="session")
@small_shards()
def original_toy(tmp_path_factory):
    root = make_toy(tmp_path_factory.mktemp("toy") / "d", per_class=4)
    df.noise(root, 0.3)
    return root


@pytest.fixture
def toy(original_toy, tmp_path):
    """Drawn shapes with `walr-0.3`. Row "3-2" is a `train` row with attributes 0 and 6."""
    return shutil.copytree(original_toy, tmp_path / "d")


@pytest.fixture
def released(tmp_path):
    """Renders of format 1, with `walr-0.3` and `factored`."""
    return shutil.copytree(RELEASED, tmp_path / "released")


@pytest.fixture(scope="session")
@small_shards()
def original_own(tmp_path_factory):
    root = make_own(tmp_path_factory.mktemp("own"))
    df.noise(root, 0.3)
    return root


@pytest.fixture
def own(original_own, tmp_path):
    """The photos of `make_own`, with `walr-0.3`."""
    return shutil.copytree(original_own, tmp_path / "own")


@pytest.fixture(scope="session")
@small_shards()
def original_clothes(tmp_path_factory):
    return with_model(make_clothes(tmp_path_factory.mktemp("clothes") / "d"))


@pytest.fixture
def clothes(original_clothes, tmp_path):
    """Questions of every kind, with the configs `model` and `filled`."""
    return shutil.copytree(original_clothes, tmp_path / "d")


@pytest.fixture
def cub(tmp_path):
    make_cub(tmp_path / "source")
    df.import_cub(tmp_path / "source", tmp_path / "cub")
    return tmp_path / "cub"

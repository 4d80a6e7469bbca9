import copy
import shutil

import pytest

from support.checking import World


@pytest.fixture(scope="session")
def _world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world") / "data")


@pytest.fixture
def world(_world, tmp_path):
    own = copy.copy(_world)
    own.root = shutil.copytree(_world.root, tmp_path / "data")
    return own

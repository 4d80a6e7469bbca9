from importlib.util import find_spec

import pytest

from dataset_factory import generate
from support.rendered import SMALL


@pytest.fixture(scope="session")
def needs_bpy():
    if find_spec("bpy") is None:
        pytest.skip("this Python has no bpy")


@pytest.fixture(scope="session")
def rendered(needs_bpy, tmp_path_factory):
    """A small dataset from one undisturbed run. Tests leave it as it is."""
    root = tmp_path_factory.mktemp("rendered") / "out"
    generate(root, **SMALL, walr=[0.3], workers=1, device="cpu")
    return root

import pytest

from dataset_factory import generate
from dataset_factory.render import Renderer
from support.rendered import SMALL


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """A small dataset from one undisturbed run. Tests leave it as it is."""
    root = tmp_path_factory.mktemp("rendered") / "out"
    generate(root, **SMALL, walr=[0.3], workers=1, device="cpu")
    return root


@pytest.fixture(scope="module")
def renderer():
    with Renderer("cpu", threads=1) as renderer:
        yield renderer

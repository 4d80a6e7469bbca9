import shutil

import pytest

import dataset_factory as df
from dataset_factory.review.command import serving
from dataset_factory.review.session import Session
from support.browser import until
from support.reviewing import MODELS, make_discs


@pytest.fixture(scope="session")
def original_discs(tmp_path_factory):
    path = make_discs(tmp_path_factory.mktemp("review") / "discs").root
    df.audit(path, **MODELS)
    return path


@pytest.fixture
def discs(original_discs, tmp_path):
    """With its features cached and its labels audited."""
    return shutil.copytree(original_discs, tmp_path / "discs")


@pytest.fixture
def link(discs):
    session = Session(discs, MODELS, seed=0)
    with serving(session) as link:
        yield link
    until(lambda: not (session.training.running or session.auditing.running))

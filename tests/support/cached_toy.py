"""Fixtures for the tests that run a backbone."""

import shutil

import pytest

from dataset_factory import Folder
from dataset_factory.annotators.factored.method import Factored
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.folder.features import dataset_features
from support.annotating import BACKBONE, tiny_text_model
from support.toy import make_toy


@pytest.fixture(scope="session")
def cached_toy(tmp_path_factory):
    """The toy dataset with its features in the cache. Tests must not change it."""
    root = make_toy(tmp_path_factory.mktemp("annotators") / "toy")
    dataset_features(Folder.open(root), Factored.extractors(Backbone(BACKBONE)))
    return root


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    return tiny_text_model(tmp_path_factory.mktemp("tiny-siglip"))


@pytest.fixture
def own_toy(cached_toy, tmp_path):
    """A copy of `cached_toy` to change."""
    return shutil.copytree(cached_toy, tmp_path / "toy")

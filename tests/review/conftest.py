import shutil
from contextlib import closing
from importlib import import_module

import pytest

import dataset_factory as df
from support.browser import DESKTOP, visit
from support.relay import Relay
from support.review_page import Page, Served
from support.review_shapes import InThisProcess, make_shapes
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


@pytest.fixture(scope="session")
def original_shapes(tmp_path_factory):
    return make_shapes(tmp_path_factory.mktemp("review") / "shapes")


@pytest.fixture
def shapes(original_shapes, tmp_path, monkeypatch):
    """With every kind of question. Its server's model is the one of `review_shapes.guess`."""
    monkeypatch.setattr(import_module("dataset_factory.review.session"), "Resident", InThisProcess)
    return shutil.copytree(original_shapes, tmp_path / "shapes")


@pytest.fixture
def served(shapes):
    """Behind a relay that the test can cut."""
    with closing(Relay()) as relay:
        yield (found := Served(shapes, relay))
        relay.hold(None)
        found.stop()


@pytest.fixture
def page(browser, served):
    """The page as it opens. It must show no name as markup, and its script must not fail."""
    visit(browser, served.url, DESKTOP)
    yield Page(browser)
    failures = [e["message"] for e in browser.get_log("browser") if e["source"] == "javascript"]
    markup = browser.find_elements("css selector", "[onerror]")
    for other in browser.window_handles[:0:-1]:
        browser.switch_to.window(other)
        browser.close()
    browser.switch_to.window(browser.window_handles[0])
    browser.get("about:blank")
    assert not failures and not markup

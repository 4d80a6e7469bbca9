"""The review page shows an object in its photo."""

import io
from contextlib import closing
from importlib import import_module

import numpy as np
from PIL import Image

from dataset_factory.review.learner import Model
from support.browser import until
from support.objects import SIZE, draw_objects, write
from support.review_page import Page, Served
from support.review_shapes import InThisProcess, KnownModel


def test_the_review_page_shows_the_object_close_up_and_in_its_photo(tmp_path, browser, monkeypatch):
    monkeypatch.setattr(import_module("dataset_factory.review.session"), "Resident", InThisProcess)
    monkeypatch.setattr(KnownModel, "_fit", lambda self, now: Model())
    found, answers = draw_objects(home := tmp_path / "photos", 3)
    folder = write(
        tmp_path / "shapes", found, home, answers.mask(answers.index.to_series() > 6, axis=0)
    )
    with closing(Served(folder.root)) as served:
        content, _ = served.session.dataset.photo("1-2", 1600, whole=True)
        browser.get(served.url)
        Page(browser).find(".stage .whole")
        script = "return [...document.querySelectorAll('.stage img')].map((i) => i.naturalWidth)"
        until(lambda: browser.execute_script(script) == [800, SIZE[0]])
    red, green, blue = np.asarray(Image.open(io.BytesIO(content)), int).transpose(2, 0, 1)
    down, across = np.nonzero((red > 170) & (green > 150) & (blue < 110))
    x, y, width, height = found.objects[5].box
    outline = across.min(), down.min(), across.max(), down.max()
    assert np.allclose(outline, (x, y, x + width, y + height), atol=2)

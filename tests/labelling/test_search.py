import numpy as np
import pytest

from dataset_factory import DatasetFactoryError, Folder, search
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.text_model import TextModel
from dataset_factory.folder.features import dataset_features
from support.annotating import BACKBONE, run_here


def test_a_phrase_ranks_photos_by_their_cosine_with_it(own_toy, tiny_siglip):
    found = search(own_toy, "Red  square", count=5, text_model=tiny_siglip)
    model = TextModel.find(str(tiny_siglip))
    images = dataset_features(Folder.open(own_toy), {"embedding": model})
    cosines = images.features.embeddings @ model.load_text()(["a photo of red square."])[0, :-2]
    assert found.ids == [images.ids[row] for row in np.argsort(-cosines, kind="stable")[:5]]
    np.testing.assert_allclose(found.to_pandas()["similarity"], np.sort(cosines)[:-6:-1], atol=1e-4)


def test_likeness_finds_the_same_shapes_from_the_cache(own_toy, monkeypatch, capsys):
    monkeypatch.setattr(Backbone, "load", lambda self: pytest.fail("The features are cached."))
    run_here("search", own_toy, "--like", "3-0", "--count", 4, "--backbone", BACKBONE)
    ids, labels = capsys.readouterr().out.split(), Folder.open(own_toy).labels()
    assert len(ids) == 4 and "3-0" not in ids
    shared = labels.align(ids).attributes @ labels.align(["3-0"]).attributes[0]
    assert shared.min() >= 1 and shared[0] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a phrase"),
        ({"text": "red", "like": "3-0"}, "either a phrase"),
        ({"text": " "}, "is empty"),
        ({"like": "nothing.jpg"}, "no row 'nothing.jpg'"),
        ({"text": "red", "text_model": "none"}, "needs a `text_model`"),
        ({"text": "red", "count": 0}, "1 or more"),
    ],
)
def test_mistakes_are_named(cached_toy, options, message):
    with pytest.raises(DatasetFactoryError, match=message):
        search(cached_toy, **options)

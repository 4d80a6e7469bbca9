"""The public `Labeller`, on images in memory."""

import io
import json
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import dataset_factory as df
from dataset_factory import DatasetFactoryError, Folder, Labeller
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.sources.labels.reading import read_answers
from support.annotating import BACKBONE, image_files

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = {"backbone": BACKBONE, "text_model": "none"}
QUESTIONS = {
    "questions": {
        "colour": ["red", "blue"],
        "shade": {"options": ["dark", "light"], "only_for": {"colour": ["red"]}},
        "striped": {True: "a striped cloth", False: "a plain cloth"},
    }
}


def cloths(count, seed=0):
    """Noisy squares, and the answers to `QUESTIONS`."""
    rng, images, rows = np.random.default_rng(seed), [], []
    for number in range(count):
        red, dark, striped = number % 3 > 0, number % 3 == 1, number % 2 == 0
        paint = ((110, 10, 10) if dark else (250, 90, 90)) if red else (30, 60, 220)
        pixels = paint + rng.normal(0, 6, (32, 32, 3))
        pixels[::4] += 200 * striped
        images.append(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
        shade = ("dark" if dark else "light") if red else "not applicable"
        rows.append(("red" if red else "blue", shade, "yes" if striped else "no"))
    return images, pd.DataFrame(rows, columns=list(QUESTIONS["questions"]))


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def labeller():
    return Labeller(QUESTIONS, **MODELS).fit(*cloths(18))


def test_it_answers_each_question_and_obeys_only_for(labeller):
    images, truth = cloths(6, seed=1)
    found = labeller.predict(images, confidence=True)
    assert found[truth.columns].to_numpy().tolist() == truth.to_numpy().tolist()
    assert (found.filter(like="_confidence") > 0.5).to_numpy().sum() == 6 * 3
    assert list(labeller.predict([]).columns) == list(truth.columns)


def test_it_gives_the_scores_of_annotate_and_opens_its_annotator(labeller, tmp_path):
    (images, answers), vocabulary = cloths(18), labeller.vocabulary
    labels = read_answers(answers, vocabulary).attributes
    rows = [
        {"id": number, "image": image, "attributes": own, "split": "train"}
        for number, (image, own) in enumerate(zip(images, labels, strict=True))
    ]
    folder = df.write_dataset(tmp_path / "cloths", rows, vocabulary=vocabulary)
    df.annotate(folder.root, **MODELS)
    stored = Folder.open(folder.root).labels("factored")
    for same in (labeller, Labeller.load(folder.root)):
        found = same.predict_proba(images)
        assert tuple(found.columns) == stored.names
        np.testing.assert_allclose(found, stored.scores, atol=1e-5)


def test_every_form_of_an_image_gives_the_same_and_no_model_is_loaded_again(
    labeller, tmp_path, monkeypatch
):
    image = cloths(1, seed=2)[0][0]
    labeller.save(saved := tmp_path / "models/cloths.safetensors")
    loaded, expected = Labeller.load(saved), labeller.predict_proba(image)
    monkeypatch.setattr(Backbone, "load", lambda self: pytest.fail("It was loaded again."))
    (photos := tmp_path / "photos").mkdir()
    (exif := Image.Exif())[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(file := photos / "a.png", exif=exif)
    table = datasets.Dataset.from_dict({"image": [image]})
    forms = [file, str(file), photos, png(image), Image.open(file), image.convert("RGBA")]
    for form in [*forms, np.asarray(image), iter([image]), table, table["image"]]:
        np.testing.assert_allclose(loaded.predict_proba(form), expected, atol=1e-6)
    assert loaded.predict(photos).index.tolist() == ["a.png"]
    assert loaded.predict(pd.Series([image, file], ["x", "y"])).index.tolist() == ["x", "y"]
    labeller.predict(image)
    monkeypatch.undo()
    np.testing.assert_allclose(df.label(saved, photos).scores, expected, atol=1e-6)


def test_the_questions_come_from_the_answers_or_need_none(tiny_siglip):
    images, answers = cloths(8)
    answers = {"colour": [None, None, *answers["colour"][2:]]}
    found = Labeller(**MODELS).fit(images, answers).predict(images[:2])
    assert found.to_dict("list") == {"colour": ["blue", "red"]}
    by_name = Labeller(QUESTIONS, backbone=BACKBONE, text_model=tiny_siglip).fit(images[:2])
    assert by_name.predict(images[:2]).notna().all(axis=None)


def test_a_dark_16_bit_photo_stays_dark_when_it_comes_alone():
    levels = np.array([200, 3900] * 4, np.uint16)
    images = [png(Image.fromarray(np.full((8, 8), level))) for level in levels]
    answers = {"bright": np.where(levels > 255, "yes", "no")}
    labeller = Labeller(method="linear", backbone=BACKBONE).fit(images, answers)
    forms = [images[0], Image.open(io.BytesIO(images[0])), Image.new("L", (8, 8), 12)]
    found = labeller.predict_proba(forms)["bright"]
    assert found.max() < 0.5 and np.ptp(found) < 1e-4


@pytest.mark.parametrize("name", ["format-1/zsla", "format-2/factored"])
def test_an_old_annotator_keeps_its_scores_when_it_is_saved_again(name, tmp_path):
    stored = json.loads((FIXTURES / f"{name}-scores.json").read_text())
    images, first = image_files(FIXTURES / "format-1/dataset"), next(iter(stored))
    Labeller.load(FIXTURES / f"{name}.safetensors").save(tmp_path / "again.safetensors")
    again = Labeller.load(tmp_path / "again.safetensors")
    assert again.fitted.spec.text_model_enlarged
    np.testing.assert_allclose(again.predict_proba(images[first]).loc[0], stored[first], atol=0.01)


def test_mistakes_are_named(labeller, tmp_path):
    images, answers = cloths(4)
    (notes := tmp_path / "notes.txt").write_text("mine")
    mistakes = {
        "not fitted yet": lambda: Labeller(QUESTIONS).predict(images),
        "Give `answers`": lambda: Labeller().fit(images),
        "3 images and answers for 4": lambda: Labeller().fit(images[:3], answers),
        "Label some photos": lambda: Labeller(QUESTIONS, **MODELS).fit(images),
        "green": lambda: Labeller(QUESTIONS).fit(images, {"colour": ["green"] * 4}),
        "Image 1 is of type NoneType": lambda: labeller.predict([images[0], None]),
        "Image 0 is not an image": lambda: labeller.predict([b"text"]),
        "gone.jpg can't be read": lambda: labeller.predict("gone.jpg"),
        "gone.safetensors does not exist": lambda: Labeller.load("gone.safetensors"),
        "overwrite": lambda: labeller.save(notes),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(DatasetFactoryError, match=message):
            mistake()
    assert notes.read_text() == "mine"

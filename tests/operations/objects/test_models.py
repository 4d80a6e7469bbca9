"""What a model sees of an object, and how folds and intervals treat the objects of a photo."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco

import dataset_factory as df
from dataset_factory.annotators.factored.folds import CrossValidationPlan
from dataset_factory.annotators.factored.phrases import phrases
from dataset_factory.annotators.features.cells import Descriptor, object_extractors
from dataset_factory.annotators.features.extraction import Extraction
from dataset_factory.evaluation.answers import score_answers
from dataset_factory.folder import objects as stored_objects
from dataset_factory.folder.features import dataset_features, dataset_photos
from dataset_factory.folder.object_views import ObjectView
from dataset_factory.folder.run_lengths import decode_mask, encode_mask
from dataset_factory.labelling.given_images import GivenImages
from dataset_factory.schemas.objects import Object
from dataset_factory.sources.vocabulary.reading import as_vocabulary
from support.annotating import BACKBONE
from support.objects import draw_objects, write

RED = (255, 0, 0)


def object_view(photo, one):
    return ObjectView.of(one, photo).image


def red_share(view):
    return (np.asarray(view) == RED).all(axis=2).mean()


@given(st.integers(0, 10**6), st.integers(1, 40), st.floats(0, 1))
def test_masks_decode_as_pycocotools_encodes_them(seed, scale, share):
    mask = (np.random.default_rng(seed).random((5, 7)) < share).repeat(scale, 0).repeat(scale, 1)
    encoded = coco.encode(np.asfortranarray(mask, np.uint8))
    assert (decode_mask({**encoded, "counts": encoded["counts"].decode()}) == mask).all()


def test_a_view_has_a_small_objects_surroundings_and_tells_overlapping_ones_apart():
    photo = Image.new("RGB", (600, 400), RED)
    small, large = (Object("", "", (300 - s / 2, 200 - s / 2, s, s)) for s in (20, 120))
    assert red_share(object_view(photo, small)) < 0.6 * red_share(object_view(photo, large))
    half = np.zeros((400, 600), bool)
    half[140:260, 240:300] = True
    masked = replace(large, mask=encode_mask(half))
    outlined = replace(large, polygons=[[240, 140, 300, 140, 300, 260, 240, 260]])
    shares = [red_share(object_view(photo, one)) for one in (masked, outlined, large)]
    assert shares[0] == pytest.approx(shares[1], rel=0.1)
    assert shares[0] < 0.7 * shares[2]
    turned = object_view(photo, replace(large, box=(240, 190, 120, 20), rotation=45))
    side = turned.width
    assert turned.getpixel((int(0.6 * side), int(0.6 * side))) == RED  # clockwise, on a screen
    assert turned.getpixel((int(0.6 * side), int(0.4 * side))) != RED


@pytest.mark.parametrize("side", [12, 60, 300])
def test_the_backbone_sees_further_and_keeps_the_cells_of_the_close_view(side):
    across, down = np.meshgrid(np.linspace(0, 255, 600), np.linspace(0, 255, 400))
    photo = Image.fromarray(np.dstack([across, down, down]).astype(np.uint8))
    view = ObjectView.of(Object("", "", (310 - side / 2, 190 - side / 2, side, side)), photo)
    assert view.middle == pytest.approx({12: 0.4, 60: 0.54, 300: 1}[side], abs=0.01)
    cells = Descriptor("pixels", lambda pixels: pixels.astype(np.float16))
    found = Extraction({"backbone": cells, "close": cells}).features([view])
    assert (found["backbone"].read() - found["close"].read()).abs().mean() < 1


def test_a_category_is_asked_for_in_plain_words():
    words = as_vocabulary({"questions": {"category": ["black-pawn", "t-shirt"]}})
    assert {"black pawn", "a photo of black pawn.", "t-shirt"} <= set(phrases(words))


def test_a_photo_is_decoded_once_for_all_its_views(tmp_path, monkeypatch):
    found, answers = draw_objects(home := tmp_path / "photos", 5)
    photos, names = dataset_photos(write(tmp_path / "shapes", found, home, answers)), []

    def decode(content, name):
        names.append(name)
        return Image.open(io.BytesIO(content))

    monkeypatch.setattr(stored_objects, "decode", decode)
    assert len({view.content for view in photos.read(range(15))}) == len({*photos.keys}) == 15
    assert sorted(names) == [f"{number}.png" for number in range(5)]


def test_intervals_hold_when_the_objects_of_a_photo_go_wrong_together():
    rng, words, held = np.random.default_rng(0), as_vocabulary(["worn"]), []
    photos, truth = np.arange(40).repeat(10), np.ones((400, 1), np.int8)
    for _ in range(200):
        guessed = (rng.random(40) < 0.8)[photos, None].astype(np.int8)
        shares = (score_answers(guessed, truth, words, own)[1][0] for own in (photos, None))
        held.append([share.low <= 0.8 <= share.high for share in shares])
    by_photo, by_row = np.mean(held, axis=0)
    assert by_photo >= 0.93
    assert by_row < 0.6


def test_the_commands_work_on_objects(tmp_path, monkeypatch, load):
    found, truth = draw_objects(home := tmp_path / "photos", 16)
    truth.index, answers = [one.id for one in found.objects], truth.copy()
    answers.iloc[30:] = None
    folder, plans = write(tmp_path / "shapes", found, home, answers, seed=1), []
    models, draw = {"backbone": BACKBONE, "text_model": "none"}, CrossValidationPlan.draw

    def recorded(bases, classes, hidden, seed, photos=None):
        plans.append((photos, (plan := draw(bases, classes, hidden, seed, photos)).fold, hidden))
        return plan

    monkeypatch.setattr(CrossValidationPlan, "draw", recorded)
    df.annotate(folder, **models)
    guessed = folder.to_pandas("factored").loc[truth.index[30:]]
    assert (guessed["colour"] == truth["colour"][30:]).mean() > 0.9
    df.audit(folder, **models)
    assert set(df.suggest(folder, count=3, **models).ids) < set(guessed.index)
    assert len(plans) >= 3
    for photos, fold, hidden in plans:
        assert len({*zip(photos[~hidden], fold[~hidden], strict=True)}) == len({*photos[~hidden]})
    df.fill(folder)
    asked = df.accuracy(folder, sample=12, seed=0).to_label
    assert "12 objects" in df.relabel(folder, truth.loc[list(asked)].rename_axis("id")).summary
    assert df.accuracy(folder).questions["colour"].checked == 12
    df.report(folder, tmp_path / "report.html", with_images=True)
    row = load(folder.root, "filled")["train"][0]
    assert (row["photo"], row["image"].size) == ("0.png", tuple(row["bbox"][2:]))
    assert not df.validate(folder).problems


def test_a_model_is_given_each_objects_size_and_place(tmp_path):
    found, answers = draw_objects(home := tmp_path / "photos", 2)
    folder = write(tmp_path / "shapes", found, home, answers)
    place = dataset_features(folder, object_extractors(True)).of(["1-2"])["place"].means()[0]
    x, y, width, height = found.objects[5].box
    sides = np.log(np.array([width, height]) / np.sqrt(96 * 64))
    assert place == pytest.approx([*sides, (x + width / 2) / 96, (y + height) / 64], abs=1e-3)


def test_a_labeller_takes_boxes_and_sees_them_as_annotate_does(tmp_path):
    found, truth = draw_objects(home := tmp_path / "photos", 6)
    files, boxes = zip(*((home / one.photo, one.box) for one in found.objects), strict=True)
    views = GivenImages.of(files).with_boxes(boxes, None).read(range(18))
    stored = dataset_photos(write(tmp_path / "shapes", found, home, truth)).read(range(18))
    assert {view.content for view in views} == {view.content for view in stored}
    labeller = df.Labeller(backbone=BACKBONE, text_model="none").fit(files, truth, boxes=boxes)
    alone = labeller.predict(files[0], boxes[:3])
    assert alone["colour"].tolist() == truth["colour"][:3].tolist()
    nested = labeller.predict({"a": files[0], "b": files[3]}, [boxes[1:3], []])
    assert nested["colour"].to_dict() == {("a", n): truth["colour"][n + 1] for n in (0, 1)}
    assert labeller.predict(files[0], []).empty
    for wrong, problem in [
        ([(0.1, 0.1, 0.5, 0.5)], "in pixels"),
        ([(200, 10, 5, 5)], "no area"),
        ([(1, 2, 3)], "can't be read"),
    ]:
        with pytest.raises(df.DatasetFactoryError, match=problem):
            labeller.predict(files[0], wrong)

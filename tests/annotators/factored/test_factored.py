"""One model for every kind of dataset. The contract suite covers what all methods share."""

from dataclasses import replace

import numpy as np
import pytest

from dataset_factory.annotators.contract import Settings
from dataset_factory.annotators.factored.method import Factored
from dataset_factory.annotators.fitted import AnnotatorSpec
from dataset_factory.annotators.grid import cell_of
from dataset_factory.annotators.noise import corrupt
from dataset_factory.evaluation.attributes import auroc, binary_measures, localisation_accuracy
from dataset_factory.labelling.job import Annotation
from dataset_factory.schemas.manifest import ClassRecord
from support.factored import GRID, make_world, without_locations


def novel_quality(annotator, **scene):
    """Mean AUROC, F1 and localisation of the novel attributes, on new images."""
    test = make_world(200, seed=99, **scene)
    scores, peaks, _ = annotator.respond(test.features)
    truth = test.labels.attributes
    measures = (
        auroc(scores, truth),
        binary_measures(scores >= annotator.thresholds, truth)["f1"],
        localisation_accuracy(peaks, test.labels.locations),
    )
    return np.array([values[test.novel].mean() for values in measures])


def hiding(labels, hidden):
    at = labels.locations
    return replace(
        labels,
        attributes=np.where(hidden, -1, labels.attributes).astype(np.int8),
        locations=at.where(~hidden[at.row, at.attribute]),
    )


@pytest.fixture(scope="module")
def world():
    return make_world(300)


@pytest.fixture(scope="module")
def fitted(world):
    return world.fit()


def test_a_part_may_occur_twice_or_not_at_all(world, fitted):
    per_part = world.labels.attributes.reshape(-1, 4, 3).sum(axis=1)
    assert (per_part == 0).any()
    assert (per_part > 1).any()
    assert novel_quality(fitted).min() > 0.97
    assert fitted.chosen["rounds"] == 1


def test_many_images_without_maps_are_answered_as_single_ones_are(world, fitted):
    scores, peaks, maps = fitted.respond_without_maps(world.features)
    assert maps is None
    for row in (0, 33, 255, 256, 299):
        alone = fitted.respond(world.features.take(slice(row, row + 1)))
        np.testing.assert_allclose(scores[row], alone.scores[0], atol=1e-4)
        np.testing.assert_allclose(peaks[row], alone.peaks[0], atol=1e-4)


def test_maps_peak_where_the_attribute_is(world, fitted):
    scores, peaks, maps = fitted.respond(world.features.take(slice(20)))
    sure = scores > 0.9
    at_peak = np.take_along_axis(maps.reshape(20, 12, 64), cell_of(peaks, GRID)[..., None], 2)
    assert sure.sum() > 30
    np.testing.assert_allclose(maps.max(axis=(2, 3)), scores, atol=1e-5)
    np.testing.assert_allclose(at_peak[sure][:, 0], scores[sure], atol=1e-5)


def test_adjectives_need_not_be_colours():
    annotator = make_world(300, textured=True).fit()
    assert novel_quality(annotator, textured=True).min() > 0.97
    assert annotator.chosen["view"] != "colour at the place"


def test_one_object_an_image_with_no_other_part_to_compare_it_with():
    assert novel_quality(make_world(300, things=1).fit(), things=1).min() > 0.95


@pytest.mark.parametrize("keypoints", [True, False])
def test_every_part_in_every_image(keypoints):
    world = make_world(200, whole=True)
    labels = without_locations(world.labels) if keypoints else replace(world.labels, keypoints=None)
    assert novel_quality(world.fit(labels), whole=True).min() > 0.97


@pytest.mark.parametrize("textured", [False, True])
def test_locations_are_found_when_none_are_given(textured):
    world = make_world(400, textured=textured)
    annotator = world.fit(without_locations(world.labels))
    assert novel_quality(annotator, textured=textured).min() > 0.9


def test_one_part_without_locations(world):
    at = world.labels.locations
    labels = replace(world.labels, locations=at.where(at.attribute % 3 != 0))
    assert novel_quality(world.fit(labels)).min() > 0.9


def test_half_the_labels_unknown(world):
    hidden = np.random.default_rng(0).random(world.labels.attributes.shape) < 0.5
    assert novel_quality(world.fit(hiding(world.labels, hidden))).min() > 0.93


def test_wrong_labels_are_outvoted_and_do_not_flatten_the_scores():
    world, test = make_world(600), make_world(200, seed=99)
    annotator = world.fit(corrupt(world.labels, 0.4).labels)
    assert novel_quality(annotator).min() > 0.93
    scores = annotator.respond(test.features).scores
    assert scores[test.labels.attributes == 1].mean() > 0.85
    assert scores[test.labels.attributes == 0].mean() < 0.04


@pytest.mark.parametrize("kind", ["missing", "spurious"])
def test_labels_that_are_only_lost_or_only_added_do_not_flatten_the_scores(world, kind):
    annotator, test = (
        world.fit(corrupt(world.labels, 0.3, kind=kind).labels),
        make_world(200, seed=99),
    )
    scores = annotator.respond(test.features).scores
    assert np.abs(scores - test.labels.attributes).mean() < 0.03


def test_each_adjective_and_part_may_be_seen_only_once(world):
    once = ["first head", "second wing", "third tail", "fourth head"]
    sparse = replace(world, vocabulary=world.vocabulary.with_seen(once))
    annotator = sparse.fit()
    scores = annotator.respond(world.features).scores
    assert auroc(scores, world.labels.attributes)[sparse.novel].mean() > 0.9


def test_thirty_images_are_enough_for_an_easy_task():
    assert novel_quality(make_world(30).fit())[0] > 0.9


@pytest.mark.parametrize("images", [2, 5])
@pytest.mark.parametrize("locations", [True, False])
def test_next_to_no_images_still_give_probabilities(images, locations):
    world = make_world(images)
    annotator = world.fit(world.labels if locations else without_locations(world.labels))
    for values in (*annotator.respond(world.features), np.nan_to_num(annotator.thresholds)):
        assert ((values >= 0) & (values <= 1)).all()


def test_an_adjective_and_a_part_without_labels_spoil_no_others(world):
    lost = np.array(
        [a.adjective == "first" or a.part == "tail" for a in world.vocabulary.attributes]
    )
    annotator = world.fit(hiding(world.labels, np.tile(lost, (len(world.labels), 1))))
    scores = annotator.respond(world.features).scores
    assert np.isfinite(scores).all()
    assert auroc(scores, world.labels.attributes)[~lost].mean() > 0.95
    np.testing.assert_array_equal(np.isnan(annotator.thresholds), lost)


def test_the_validation_rows_labels_choose_nothing_in_the_model_that_scores_them():
    """Guessed locations, later rounds, the view, the blend and the stack are all in play."""
    world, rows = make_world(120).with_text(), slice(0, None, 5)
    given = np.random.default_rng(0).integers(2, size=(120, 12), dtype=np.int8)
    flipped, labels = given.copy(), without_locations(world.labels)
    flipped[rows] ^= 1
    one, other = (world.fit(replace(labels, attributes=x)) for x in (given, flipped))
    features = world.features.take(rows)
    np.testing.assert_array_equal(
        one.validation_scores(features), other.validation_scores(features)
    )
    assert not np.allclose(one.scores(features), other.scores(features))


def test_without_unseen_classes_images_of_every_class_validate():
    classes = [ClassRecord(name=role, seen=True, detector=role) for role in ("train", "validation")]
    world = make_world(100)
    spec = AnnotatorSpec(method="factored", vocabulary=world.vocabulary, settings=Settings())
    job = Annotation(Factored, spec, world.vocabulary, tuple(classes))
    labels, validation = job.visible(replace(world.labels, label=np.arange(100) % 2))
    assert set(labels.label[validation]) == {0, 1}

import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import Ridge

import dataset_factory as df
from dataset_factory import DatasetFactoryError, Folder, Labeller
from dataset_factory.annotators.fine_tuning import finding, fitting, training
from dataset_factory.annotators.fine_tuning.joining import Join, Opinions, supported_shares
from dataset_factory.annotators.fine_tuning.targets import Targets
from dataset_factory.annotators.fine_tuning.view import View
from dataset_factory.sources.vocabulary.reading import as_vocabulary

VOCABULARY = as_vocabulary({"questions": {"spot": ["red", "blue", "green"], "lucky": None}})
TARGETS = Targets(np.arange(4), np.array([0, 0, 0, 1]), np.array([True, True, True, False]))


def spots(count):
    """A spot in the middle, and others at the edge. No photo shows whether it is `lucky`."""
    rng, images = np.random.default_rng(0), []
    labels = np.c_[np.eye(3)[np.arange(count) % 2], rng.random(count) < 0.5].astype(np.int8)
    for red in labels[:, 0]:
        is_red = rng.random((5, 5, 1)) < rng.random()
        is_red[1:4, 1:4], is_red[2, 2] = 0, red
        pixels = np.where(is_red, (220, 30, 30), (30, 30, 220)).astype(np.uint8)
        images.append(Image.fromarray(pixels).resize((40, 40), Image.Resampling.NEAREST))
    return images, labels


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """A real transformer with small, random weights."""
    import timm
    import torch
    from safetensors.torch import save_file

    file = tmp_path_factory.mktemp("backbone") / "test_vit.safetensors"
    with torch.random.fork_rng():
        torch.manual_seed(0)
        save_file(timm.create_model("test_vit", depth=6).state_dict(), file)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finding, "SIZES", (0.5,))
        yield {"method": "linear", "backbone": file, "fine_tune": True, "fine_tune_steps": 6}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    rows = [
        {"id": n, "image": image, "attributes": own, "split": "train" if n < 50 else "test_seen"}
        for n, (image, own) in enumerate(zip(*spots(70), strict=True))
    ]
    vocabulary = VOCABULARY.with_seen(VOCABULARY.names)
    return df.write_dataset(
        tmp_path_factory.mktemp("spots") / "d", rows, vocabulary=vocabulary
    ).root


@pytest.fixture(scope="module")
def tuned(plain, options, tmp_path_factory):
    root = shutil.copytree(plain, tmp_path_factory.mktemp("tuned") / "d")
    return root, df.annotate(root, **options)


def test_it_finds_the_spot_and_is_served_like_any_annotator(tuned, options):
    (root, result), (images, truth) = tuned, spots(70)
    stored = Folder.open(root).labels("linear")
    df.annotate(root, "linear", backbone=options["backbone"], name="frozen")
    frozen = Folder.open(root).labels("frozen")
    right = [(labels.attributes == truth)[50:, 0].mean() for labels in (frozen, stored)]
    assert right[0] < right[1] == 1 and result.fine_tuned["spot"] >= 0.4
    assert "the middle" in result.describe() and "fine-tuned" in (root / "README.md").read_text()
    labeller = Labeller.load(root, "linear", weights=options["backbone"])
    np.testing.assert_allclose(labeller.predict_proba(images[60:]), stored.scores[60:], atol=0.01)


def test_a_run_that_was_stopped_goes_on_to_the_same_end(tuned, plain, options, monkeypatch):
    steps, step = [], training.Trainer.step

    def stopping(trainer, *arguments):
        steps.append(trainer.done)
        if len(steps) in (3, 7):  # before the held-out photos are asked, and after
            raise KeyboardInterrupt
        step(trainer, *arguments)

    monkeypatch.setattr(training.Trainer, "step", stopping)
    monkeypatch.setattr(fitting, "SAVE_EVERY", -1)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            df.annotate(plain, **options)
    for _ in range(2):
        df.annotate(plain, **options)
    assert steps == [0, 1, 2, 2, 3, 4, 5, 5]
    ours, expected = (Folder.open(root).labels("linear").scores for root in (plain, tuned[0]))
    np.testing.assert_array_equal(ours, expected)


def test_too_few_photos_or_a_method_without_a_backbone_are_named(plain, options, caplog):
    images, labels = spots(12)
    answers = {"spot": np.where(labels[:, 0], "red", "blue")}
    assert Labeller(**options).fit(images, answers).fitted.tuned is None
    assert "Nothing is fine-tuned" in caplog.text
    with pytest.raises(DatasetFactoryError, match="zero-shot doesn't"):
        df.annotate(plain, "zero-shot", fine_tune=True)


def test_held_out_errors_are_those_of_a_regression_without_the_photo():
    rng = np.random.default_rng(0)
    x, changed = rng.normal(size=(2, 12, 5))
    labels = rng.choice([1, 0, 0, -1], (12, 3))
    found, centre = finding.held_out_errors(x, labels, changed), x.mean(axis=0)
    scale = np.sqrt(np.square(x - centre).sum(axis=1).mean())
    x, changed = (np.c_[(some - centre) / scale, np.ones(12)] for some in (x, changed))
    for (row, column), label in np.ndenumerate(labels):
        others = (labels[:, column] >= 0) & (np.arange(12) != row)
        ridge = Ridge(finding.PENALTY, fit_intercept=False).fit(x[others], labels[others, column])
        expected = (ridge.predict(changed[[row]])[0].clip(0, 1) - label) ** 2 * (label >= 0)
        assert found[row, column] == pytest.approx(expected)


def test_a_change_that_spoils_one_question_is_not_used():
    rng = np.random.default_rng(0)
    labels = np.c_[np.eye(3)[rng.integers(3, size=90)], rng.integers(2, size=90)].astype(np.int8)

    def read(view, pose):
        shown = np.c_[labels[:, :3].repeat(9, axis=1), (labels[:, 3:] - 0.5) * pose.mirror]
        return shown + 0.1 * np.random.default_rng(1).normal(size=shown.shape)

    assert finding.find_view(read, TARGETS, labels) == View(turned=True)


def opinions(labels, method_skill, network_skill, seed):
    noise = np.random.default_rng(seed).normal(size=(2, *labels.shape))
    method, network = (
        s * (2 * labels - 1) + e for s, e in zip((method_skill, network_skill), noise, strict=True)
    )
    scores = np.c_[
        np.exp(method[:, :3]) / np.exp(method[:, :3]).sum(axis=1, keepdims=True),
        1 / (1 + np.exp(-method[:, 3:])),
    ]
    return Opinions(scores.astype(np.float32), network.astype(np.float32))


def test_each_question_follows_the_network_as_far_as_it_is_right():
    labels = spots(300)[1]

    def shares(network_skill):
        found = opinions(labels, 1.5, np.array(network_skill), 0)
        return supported_shares(TARGETS, found, labels, found, np.zeros(4, bool))[[0, 3]].tolist()

    assert shares([0, 0, 0, 0]) == [0, 0]
    assert shares([4, 4, 4, 0])[0] >= 0.5 > 0.15 > shares([4, 4, 4, 0])[1]


def test_a_network_that_saw_mostly_one_answer_makes_it_no_more_common():
    typical = opinions(spots(200)[1], 1, 1, 0)
    typical = typical._replace(logits=typical.logits + np.float32([0, 6, 0, 6]))
    two = Targets(*(part[[0, 1, 3]] for part in TARGETS))
    typical = typical._replace(logits=typical.logits[:, two.columns])
    joined = Join.of(two, 0.7, typical, np.ones(3, bool)).scores(typical)
    np.testing.assert_allclose(joined.mean(axis=0), typical.scores.mean(axis=0), atol=0.005)
    np.testing.assert_array_equal(joined[:, 2], typical.scores[:, 2])
    np.testing.assert_allclose(joined[:, :3].sum(axis=1), 1, atol=1e-5)


def test_one_crop_that_is_no_better_does_not_end_the_search(monkeypatch):
    monkeypatch.setattr(finding, "SIZES", (0.8, 0.64, 0.5))
    labels = spots(90)[1]

    def read(view, pose):
        noise = np.random.default_rng(1).normal(size=labels.shape)
        return labels + noise * (0.1 if (view.size, view.x, view.y) == (0.64, 0.5, 0.5) else 1)

    assert finding.find_view(read, TARGETS, labels).size == 0.64


def test_a_promising_network_needs_less_evidence_but_still_some():
    labels = spots(20)[1]

    def passes(skill, promising):
        found = (opinions(labels, 1.5, skill, seed) for seed in range(20))
        free = np.zeros(4, bool)
        return sum(supported_shares(TARGETS, o, labels, o, free, promising).any() for o in found)

    assert passes(1.2, True) > passes(1.2, False)
    assert passes(0, True) <= 2

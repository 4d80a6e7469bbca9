"""No figure is shown without its count and interval, and none that can't be trusted."""

import numpy as np
import pytest
from scipy.stats import binomtest

import dataset_factory as df
from dataset_factory.evaluation.attributes import score_attributes
from dataset_factory.evaluation.gzsl import score_gzsl
from dataset_factory.schemas.labels import Labels, Locations
from support.checking import World


def as_labels(attributes, scores=None):
    ids, zeros = np.arange(len(attributes)).astype(str), np.zeros(len(attributes), int)
    names, values = ("a", "b", "c"), np.int8(attributes)
    return Labels(names, ids, zeros.astype(str), zeros, values, Locations.empty(), scores)


def test_an_image_is_wholly_right_only_if_all_of_it_was_checked():
    found = score_attributes(as_labels([[1, 0, 1]] * 4), as_labels([[1, 0, -1]] * 4), [])
    assert found.exact_match is None


def test_intervals_of_means_hold_the_figure_of_endless_images():
    def scored(count, **options):
        truth = rng.random((count, 3)) < [0.2, 0.3, 0.5]
        scores = truth * rng.gamma(6, 0.25, (count, 1)) + rng.normal(size=(count, 3))
        return score_attributes(as_labels(scores > 0.75, scores), as_labels(truth), [], **options)

    rng = np.random.default_rng(0)
    true, runs = dict(scored(50_000).novel), [scored(60, intervals=True).novel for _ in range(50)]
    for key in ("mauroc", "map", "f1"):
        low, high = np.transpose([run.intervals[key] for run in runs])
        assert (
            np.mean((low <= true[key]) & (true[key] <= high)) >= 0.9 and np.mean(high - low) < 0.35
        )


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_a_method_that_no_seed_changes_has_the_interval_of_its_test_images(noise):
    rng = np.random.default_rng(0)
    signatures, labels = rng.normal(size=(14, 5)), np.repeat(np.arange(14), 50)
    seen = np.where(np.arange(700) % 2, "train", "test_seen")
    features = signatures[labels] + noise * rng.normal(size=(700, 5))
    split = np.where(labels < 10, seen, "test_unseen")
    found = score_gzsl(features, labels, split, signatures, methods=["eszsl"])["eszsl"]
    # Without noise a class is all right or all wrong, as in a sample that shows no mistake.
    right = round(2 * found.zsl) if noise else 200
    low, high = binomtest(right, 200).proportion_ci(method="wilson")
    assert 0.6 < found.intervals["zsl"] / (50 * (high - low)) < 2.1 and found.tested == 450


def test_the_card_and_the_report_lead_with_the_accuracy_while_it_holds(world):
    card = world.root / "README.md"
    assert "**model:** Nobody has measured yet" in card.read_text()
    world.answer_sample(100)
    found = df.accuracy(world.root)
    assert found.sentence in card.read_text().split("## ")[0].replace("\\", "")
    assert f"{found.overall.interval}, with 95%" in df.report(world.root).path.read_text()
    df.rename(world.root, "worn", "on a person")
    assert f"| on a person | {found.questions['worn'].percent} |" in card.read_text()
    world.answer(world.ids[:5], ["colour::red"])
    assert "Answers have changed" in card.read_text() and "95% conf" not in card.read_text()
    df.refresh(world.root)
    assert "with 95% confidence" in card.read_text()


def test_evaluating_without_test_labels_is_refused_and_few_get_their_count(tmp_path):
    world = World(tmp_path / "data", 60, split="test_seen")
    with pytest.raises(df.DatasetFactoryError, match="accuracy --sample"):
        df.evaluate_attributes(world.root)
    world.answer(world.ids[:42], ["worn"])
    found = df.evaluate_attributes(world.root)
    right = int(world.right["worn"][:42].sum())
    expected = binomtest(right, 42).proportion_ci(method="wilson")
    assert (found.questions[1].low, found.questions[1].high) == pytest.approx(expected, abs=1e-4)
    assert "42 labelled rows" in str(found) and "every label right" not in str(found)
    assert "Nobody has measured" in (world.root / "README.md").read_text()

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.stats import entropy

from dataset_factory import DatasetFactoryError
from dataset_factory.annotators.baselines.score_noise import noise_levels, noisy_scores
from dataset_factory.evaluation.forest import ZeroShotForest
from dataset_factory.evaluation.forest.trees import Growth, presence_of, share_right
from dataset_factory.evaluation.forest_protocol import ForestTask, Scored, score_forests
from dataset_factory.evaluation.score_classifier import Dap
from support.gzsl import SEEN, problem

SIGNATURES = problem().signatures.astype(np.int8)


def simulate(signatures, levels, per_class, seed):
    labels = np.repeat(np.arange(len(signatures)), per_class)
    return Scored(noisy_scores(signatures[labels], levels, np.random.default_rng(seed)), labels)


def make_task(levels=0.3, shown=SIGNATURES):
    """`shown` is what the images have, which may differ from the signatures."""
    validation = simulate(shown[:SEEN], levels, 30, 0)
    task = ForestTask(SIGNATURES, np.arange(SEEN, 20), validation, shown[validation.labels])
    return task, simulate(shown, levels, 60, 1).take(np.arange(SEEN * 60, 1200))


def test_the_weights_are_those_of_the_supplements_figure_2():
    """Of four classes the last two have the attribute. TPR is 0.7 and FPR 0.4."""
    signatures = np.array([[0], [0], [1], [1]])
    assert share_right(presence_of(signatures, 0), 0.4, 0.7).ravel() == pytest.approx(
        [0.4, 0.4, 0.7, 0.7]
    )
    truth = np.repeat([1, 0], 100)[:, None]
    scores = np.r_[[0.9] * 70, [0.1] * 30, [0.9] * 40, [0.1] * 60][:, None]
    stump = Growth(thresholds=40, depth=1)
    for method in ("roc", "propagated"):
        forest = ZeroShotForest(method, 1, growth=stump).fit(signatures, scores, truth)
        left, right = forest.decision_function([[0.1], [0.9]])
        assert left == pytest.approx(np.array([0.6, 0.6, 0.3, 0.3]) / 1.8)
        assert right == pytest.approx(np.array([0.4, 0.4, 0.7, 0.7]) / 2.2)
    ideal = ZeroShotForest("signature", 1, growth=stump).fit(signatures, scores, truth)
    assert ideal.decision_function([[0.1], [0.9]]).tolist() == [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]]


@pytest.mark.parametrize("method", ["roc", "propagated"])
def test_an_attribute_whose_tpr_is_its_fpr_is_never_split_on(method):
    """Each image comes twice, with both labels of attribute 0, so this holds at every node."""
    signatures, scores, truth = make_task()[0].inputs
    signatures = np.c_[[1, 0, 1, 0], signatures]
    scores = np.tile(np.c_[np.random.default_rng(0).random(len(scores)), scores], (2, 1))
    truth = np.c_[np.repeat([0, 1], len(truth)), np.tile(truth, (2, 1))]
    used = set(ZeroShotForest(method, 50).fit(signatures, scores, truth).nodes_.attribute)
    assert 0 not in used
    assert len(used) > 3
    assert 0 in ZeroShotForest("signature", 50).fit(signatures, scores, truth).nodes_.attribute


def test_analytic_uncertainty_agrees_with_sampled_flips():
    """One forest gets the flip share. The other gets 4,000 perturbed copies of each signature."""
    signatures, rng = np.array([[0], [1], [1]]), np.random.default_rng(0)
    truth = np.repeat([1, 0], 100)[:, None]
    scores = np.r_[[0.9] * 90, [0.1] * 10, [0.9] * 20, [0.1] * 80][:, None]
    forest = ZeroShotForest("roc", 1, flip=0.3, growth=Growth(thresholds=40, depth=1))
    analytic = forest.fit(signatures, scores, truth).decision_function([[0.1], [0.9]])
    copies = signatures * (rng.random((3, 4000)) > 0.3)
    right = (rng.random(copies.shape) < np.where(copies, 0.9, 0.2)).sum(axis=1)
    sampled = [(4000 - right) / (4000 - right).sum(), right / right.sum()]
    np.testing.assert_allclose(analytic, sampled, atol=0.015)


def check_tree(forest, node, target, weights, rows, shots, data, depth=0, parent_share=0):
    """Recompute a tree's weights, leaves and stops one node at a time, given only its splits."""
    signatures, scores, truth, (shot_scores, shot_labels) = data
    nodes, lam = forest.nodes_, forest.signature_weight
    shot_share = np.mean(shot_labels[shots] == target) if shots.any() else parent_share
    assert nodes.value[node] == pytest.approx(
        lam * weights[target] / max(weights.sum(), 1e-12) + (1 - lam) * shot_share
    )
    if (m := nodes.attribute[node]) < 0:
        return 1
    assert depth < 9
    assert lam * weights.mean() + (1 - lam) * shots.mean() > 0.05
    above, shots_above = (s[:, m] > nodes.threshold[node] for s in (scores, shot_scores))
    enough = all((truth[rows, m] == kind).sum() > 10 for kind in (0, 1))
    here = rows if enough and forest.method == "propagated" else True
    fpr, tpr = (above[here & (truth[:, m] == kind)].mean() for kind in (0, 1))
    tpr = (1 - forest.flip) * tpr + forest.flip * fpr
    right = weights * np.where(signatures[:, m], tpr, fpr)
    sides = [
        (weights - right, rows & ~above, shots & ~shots_above),
        (right, rows & above, shots & shots_above),
    ]
    return 1 + sum(
        check_tree(forest, nodes.left[node] + i, target, *side, data, depth + 1, shot_share)
        for i, side in enumerate(sides)
    )


@given(
    st.integers(0, 1000),
    st.sampled_from(["roc", "propagated"]),
    st.sampled_from([0, 0.2]),
    st.sampled_from([0, 0.5, 1]),
)
def test_every_node_is_what_a_node_by_node_calculation_gives(seed, method, flip, lam):
    task, test = make_task()
    signatures, scores, truth = task.inputs
    truth = np.where(np.random.default_rng(seed).random(truth.shape) < 0.1, -1, truth)
    shots = test.among(task.unseen).take(np.arange(0, 240, 6))
    data = signatures, scores.round(2), truth, shots
    forest = ZeroShotForest(method, 2, flip, lam, seed).fit(*data)
    everywhere = np.ones(len(scores), bool), np.ones(40, bool)
    roots = enumerate(forest.nodes_.roots)
    visited = sum(
        check_tree(forest, root, i // 2, np.ones(4), *everywhere, data) for i, root in roots
    )
    assert visited == len(forest.nodes_.value) > 16


def test_the_split_is_the_one_of_most_information_gain():
    signatures, scores, truth = make_task(np.linspace(0.2, 1, 10))[0].inputs
    scores = scores.round(1)
    forest = ZeroShotForest("roc", 1, growth=Growth(thresholds=400, depth=1)).fit(
        signatures, scores, truth
    )

    def remaining_entropy(m, threshold, target):
        fpr, tpr = ((scores[truth[:, m] == kind, m] > threshold).mean() for kind in (0, 1))
        right = np.where(signatures[:, m], tpr, fpr)
        return sum(
            w.sum() * entropy([w[target], w.sum() - w[target]])
            for w in (right, 1 - right)
            if w.any()
        )

    for target, root in enumerate(forest.nodes_.roots):
        least = min(
            remaining_entropy(m, t, target) for m in range(10) for t in np.unique(scores[:, m])
        )
        chosen = forest.nodes_.attribute[root], forest.nodes_.threshold[root]
        assert remaining_entropy(*chosen, target) == pytest.approx(least)


def test_dap_is_the_product_of_posteriors_over_priors():
    truth = [[1, 1, 0], [0, 1, 0], [0, 0, 0], [0, -1, 0]]
    dap = Dap().fit([[1, 0, 1], [0, -1, 0]], np.zeros((4, 3)), truth)
    found = np.exp(dap.decision_function([[0.8, 0.4, 0.9]]))
    np.testing.assert_allclose(found, [[0.8 / 0.25 * 0.6 / (1 / 3), 0.2 / 0.75]], rtol=1e-6)


def test_perfect_scores_give_perfect_accuracy_and_unreliable_ones_favour_error_rates():
    perfect = score_forests(*make_task(0), seeds=1, trees=10)
    assert [scores.zsl for scores in perfect.values()] == pytest.approx([100] * 4)
    noisy = score_forests(*make_task(np.tile([0.2, 50], 5)), seeds=1, trees=30)
    assert noisy["propagated"].zsl > max(noisy["signature"].zsl, noisy["dap"].zsl) + 2


def test_cross_validation_trusts_shots_over_wrong_signatures():
    task, test = make_task(0.2, np.r_[SIGNATURES[:SEEN], np.roll(SIGNATURES[SEEN:], 1, axis=0)])
    options = {"methods": ["roc"], "seeds": 1, "trees": 10}
    found = score_forests(task, test, shots=12, **options)["roc"]
    assert found.settings[0]["signature_weight"] <= 0.5
    assert found.zsl > 80 > 25 > score_forests(task, test, **options)["roc"].zsl


def test_cross_validation_finds_that_images_lack_positive_bits():
    task, test = make_task()
    rng = np.random.default_rng(0)
    shown = task.truth * (rng.random(task.truth.shape) > 0.3)
    validation = Scored(noisy_scores(shown, 0.02, rng), task.validation.labels)
    task = replace(task, validation=validation, truth=shown)
    found = score_forests(task, test, methods=["roc"], seeds=1, flip="cv")
    assert found["roc"].settings[0]["flip"] > 0


def test_test_images_reach_no_forest():
    task, test = make_task()
    other = Scored(1 - test.scores, np.random.default_rng(0).permutation(test.labels))
    forests = []
    for rows in (test, other):
        score_forests(
            task, rows, methods=["propagated"], seeds=1, trees=3, flip="cv", keep=forests.append
        )
    assert forests[0] == forests[1]
    np.testing.assert_equal(*(vars(forest.nodes_) for forest in forests))


def test_a_saved_forest_loads_and_a_damaged_one_is_refused(tmp_path):
    (task, test), path = make_task(), tmp_path / "forest.safetensors"
    forest = ZeroShotForest(trees=3, flip=0.1, class_names=tuple("abcd")).fit(*task.inputs)
    forest.save(path)
    loaded = ZeroShotForest.load(path)
    assert loaded == forest
    np.testing.assert_array_equal(
        loaded.decision_function(test.scores), forest.decision_function(test.scores)
    )
    with safe_open(path, "numpy") as file:
        metadata, arrays = file.metadata(), {k: v.copy() for k, v in load_file(path).items()}
    later = {key: json.dumps({**json.loads(text), "version": 2}) for key, text in metadata.items()}
    for changes, header, message in [
        ({"left": arrays["left"] * 0}, metadata, "damaged"),
        ({"attribute": arrays["attribute"] * 100}, metadata, "damaged"),
        ({}, later, "later release"),
        ({}, None, "not a saved forest"),
    ]:
        save_file(arrays | changes, path, header)
        with pytest.raises(DatasetFactoryError, match=message):
            ZeroShotForest.load(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flip": 1.5}, "flip share"),
        ({"trees": 10**9}, "number of trees"),
        ({"shots": 60}, "from 0 to 59"),
        ({"shots": 1}, "2 or more shots"),
        ({"shots": 2, "signature_weight": float("nan")}, "λ must be"),
        ({"methods": ["ale"]}, "Choose from dap"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(DatasetFactoryError, match=message):
        score_forests(*make_task(), **options)


@pytest.mark.parametrize("eta", [0.1, 0.5, 3])
def test_score_noise_is_exponential_modulo_one(eta):
    labels = np.tile([0, 1, -1], (40_000, 1))
    scores = noisy_scores(labels, np.full(3, eta), np.random.default_rng(0))
    for x in (0.1, 0.5, 0.9):
        expected = np.expm1(-x / eta) / np.expm1(-1 / eta)
        assert [np.mean(scores[:, 0] < x), np.mean(1 - scores[:, 1] < x)] == pytest.approx(
            [expected] * 2, abs=0.01
        )
    assert set(scores[:, 2]) == {0.5}
    levels = noise_levels(40_000, eta, True, np.random.default_rng(0))
    assert [levels.mean(), levels.std()] == pytest.approx([eta, eta], rel=0.03)

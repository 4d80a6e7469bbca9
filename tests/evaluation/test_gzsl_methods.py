from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm

from dataset_factory import DatasetFactoryError
from dataset_factory.evaluation.accuracy import class_accuracy, zero_shot_accuracy
from dataset_factory.evaluation.eszsl import Eszsl, RidgeSolver
from dataset_factory.evaluation.gzsl import (
    METHODS,
    ale,
    cada_vae,
    generative,
    load_methods,
    method_class,
    networks,
    score_gzsl,
    tf_vaegan,
)
from dataset_factory.evaluation.gzsl.task import Task
from support.gzsl import SEEN, Ridge, problem

DATA = problem()
TRAIN = DATA.split == "train"
TRAINING = DATA.features[TRAIN], DATA.labels[TRAIN], DATA.signatures
CPU = torch.device("cpu")


def shorten(monkeypatch, steps, softmax_steps):
    for module, sizes in (
        (cada_vae, {"encoders": (64, 64), "decoders": (64, 64)}),
        (tf_vaegan, {"hidden": 64}),
    ):
        preset = module.PRESETS["default"]
        softmax = preset.softmax._replace(steps=softmax_steps)
        preset = preset._replace(steps=steps, softmax=softmax, **sizes)
        for name in ("default", "small"):
            monkeypatch.setitem(module.PRESETS, name, preset)


@pytest.fixture
def few_steps(monkeypatch):
    shorten(monkeypatch, 6, 6)


@given(
    st.integers(0, 1000),
    st.sampled_from([4, 40]),
    st.sampled_from([2, 9]),
    st.integers(-3, 4),
    st.integers(-3, 4),
)
def test_eszsl_equals_a_direct_solve_of_its_objective(seed, width, attributes, g_power, l_power):
    """‖XVSᵀ − Y‖² + g‖VSᵀ‖² + l‖XV‖² + gl‖V‖², as one least-squares problem in V's entries."""
    rng, g, lam = np.random.default_rng(seed), 10.0**g_power, 10.0**l_power
    x, s, labels = rng.normal(size=(20, width)), rng.random((5, attributes)), np.arange(20) % 5
    eye_d, eye_a = np.eye(width), np.eye(attributes)
    blocks = [np.kron(x, s), g**0.5 * np.kron(eye_d, s), lam**0.5 * np.kron(x, eye_a)]
    design = np.vstack([*blocks, (g * lam) ** 0.5 * np.eye(width * attributes)])
    target = np.zeros(len(design))
    target[:100] = np.eye(5)[labels].ravel()
    expected = np.linalg.lstsq(design, target, rcond=None)[0].reshape(width, attributes)
    found = RidgeSolver(Task(x, labels, s)).weights(g, lam)
    np.testing.assert_allclose(found, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("name", ["cada-vae", "tf-vaegan"])
def test_few_rows_take_fewer_steps_unless_a_setting_is_given(name, few_steps, monkeypatch):
    kind = method_class(name)
    monkeypatch.setitem(kind.presets, "small", kind.presets["small"]._replace(steps=2))

    def steps(few_rows, **settings):
        monkeypatch.setattr(generative, "FEW_ROWS", few_rows)
        shares = []
        kind(progress=shares.append).with_settings(settings).fit(*TRAINING)
        return len(shares) / 2

    rows = TRAIN.sum()
    assert [steps(rows - 1), steps(rows), steps(rows, rate=0.01)] == [6, 2, 6]


def test_eszsls_grid_is_the_accuracy_of_each_pair():
    noisy = problem(noise=4)
    solver = RidgeSolver(Task(noisy.features[TRAIN], noisy.labels[TRAIN], noisy.signatures))
    rows, penalties = noisy.labels >= SEEN, [0.01, 10, 10_000]
    test = Task(noisy.features[rows], noisy.labels[rows] - SEEN, noisy.signatures[SEEN:])
    scores = [
        [test.features @ solver.weights(g, s) @ test.signatures.T for s in penalties]
        for g in penalties
    ]
    expected = [[class_accuracy(cell, test.labels) for cell in row] for row in scores]
    np.testing.assert_allclose(solver.accuracies(test, penalties), expected)
    assert np.ptp(expected) > 0


@given(st.integers(0, 1000))
def test_ales_gradient_is_that_of_its_loss(seed):
    rng = np.random.default_rng(seed)
    scores, labels = (
        torch.tensor(2 * rng.normal(size=(8, 6)), requires_grad=True),
        rng.integers(6, size=8),
    )
    loss = 0 * scores.sum()
    for row, label in zip(scores, labels, strict=True):
        hinges = [
            1 + row[c] - row[label] for c in range(6) if c != label and 1 + row[c] > row[label]
        ]
        loss = loss + sum(1 / k for k in range(1, len(hinges) + 1)) * sum(hinges) / max(
            len(hinges), 1
        )
    loss.backward()
    np.testing.assert_allclose(
        ale.ranking_gradient(scores.detach().numpy(), labels), scores.grad, atol=1e-5
    )


def test_the_latents_distance_and_divergence_are_the_textbook_ones():
    first, second = torch.randn(2, 2, 1, 3, generator=torch.Generator().manual_seed(0)).double()
    a, b = (np.diag(code[1, 0].exp()) for code in (first, second))
    bures = np.trace(a + b - 2 * sqrtm(sqrtm(b) @ a @ sqrtm(b)))
    expected = ((first[0] - second[0]).square().sum() + bures).sqrt()
    assert cada_vae.wasserstein(tuple(first), tuple(second)) == pytest.approx(expected)
    normal = torch.distributions.Normal
    divergence = torch.distributions.kl_divergence(
        normal(first[0], (first[1] / 2).exp()), normal(0, 1)
    )
    assert networks.kl_divergence(*first) == pytest.approx(divergence.sum())


@pytest.mark.parametrize("amsgrad", [False, True])
def test_adam_takes_pytorchs_steps(amsgrad):
    ours, theirs = ([torch.ones(3, requires_grad=True) for _ in range(2)] for _ in range(2))
    adam = networks.Adam(ours, 0.1, 0.5, amsgrad)
    peer = torch.optim.Adam(theirs, 0.05, (0.5, 0.999), amsgrad=amsgrad)
    for step in range(9):
        losses = [
            sum((p - 0.7).square().sum() for p in ps[: 1 + step % 2]) for ps in (ours, theirs)
        ]
        networks.gradient_step(losses[0], [adam], 0.5)
        peer.zero_grad()
        losses[1].backward()
        peer.step()
    torch.testing.assert_close(ours, theirs)


def test_the_critics_closed_form_penalty_trains_as_autograds_does():
    rng = networks.TorchRng(0, CPU)
    x, s = rng.uniform(9, 6), rng.uniform(9, 4)
    critic = tf_vaegan.Networks(x, s, tf_vaegan.PRESETS["default"], rng).critic
    (slope,) = torch.autograd.grad(critic(x.requires_grad_(), s).sum(), x, create_graph=True)
    weights = [critic.first.weight, critic.last.weight]
    expected = torch.autograd.grad(slope.norm(dim=1).sum(), weights)
    found = torch.autograd.grad(tf_vaegan.critic_slope(critic, x, s).norm(dim=1).sum(), weights)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_recognises_unseen_classes(method, monkeypatch):
    shorten(monkeypatch, 250, 100)
    model = method_class(method)().fit(*TRAINING)
    features, labels = DATA.features[~TRAIN], DATA.labels[~TRAIN]
    assert zero_shot_accuracy(model.decision_function(features), labels, model.seen_) > 0.8
    assert (model.predict(features) == labels)[labels >= SEEN].mean() > 0.4


@pytest.mark.parametrize("method", METHODS)
def test_test_rows_reach_no_setting_and_no_model(method, few_steps, monkeypatch):
    kind, models = method_class(method), []
    fit = kind.fit
    monkeypatch.setattr(kind, "fit", lambda self, *data: models.append(fit(self, *data)) or self)
    features, labels, rng = DATA.features.copy(), DATA.labels.copy(), np.random.default_rng(1)
    features[~TRAIN] = 50 * rng.normal(size=features[~TRAIN].shape)
    for split in ("test_seen", "test_unseen"):
        labels[DATA.split == split] = rng.permutation(labels[DATA.split == split])
    state = torch.get_rng_state()
    score = partial(
        score_gzsl, split=DATA.split, signatures=DATA.signatures, methods=[method], seeds=1
    )
    first, second = score(DATA.features, DATA.labels)[method], score(features, labels)[method]
    assert first.settings == second.settings
    assert first.runs != second.runs
    np.testing.assert_array_equal(*(model.decision_function(DATA.features) for model in models))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("kind", "preset"),
    [
        (
            cada_vae.CadaVae,
            cada_vae.PRESETS["paper"]._replace(epochs=2, per_seen_class=4, per_unseen_class=8),
        ),
        (tf_vaegan.TfVaegan, tf_vaegan.PRESETS["paper"]._replace(epochs=1, hidden=32)),
        (ale.Ale, ale.PRESETS["paper"]._replace(rounds=20)),
    ],
)
def test_the_published_presets_run_and_report_all_their_progress(kind, preset):
    shares = []
    model = kind(schedule="paper", preset=preset, progress=shares.append).fit(*TRAINING)
    assert model.decision_function(DATA.features).shape == (300, 20)
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("method", ["eszsl", "ale"])
def test_two_classes_with_one_signature_share_the_credit(method):
    signatures = DATA.signatures.copy()
    signatures[19] = signatures[18]
    rows = (DATA.labels < SEEN) | (DATA.labels >= 18)
    rows[-10:] = False
    arrays = (array[rows] for array in DATA[:3])
    assert score_gzsl(*arrays, signatures, methods=[method], seeds=1)[method].zsl == pytest.approx(
        50
    )


def test_a_class_without_images_changes_nothing():
    score = partial(score_gzsl, methods=["eszsl"], seeds=2)
    more = np.vstack([np.full(10, np.nan), DATA.signatures, np.ones(10)])
    assert score(DATA.features, DATA.labels + 1, DATA.split, more) == score(*DATA)


def test_constant_features_score_chance(few_steps):
    found = score_gzsl(np.zeros_like(DATA.features), *DATA[1:], seeds=1, workers=1)
    assert [scores.zsl for scores in found.values()] == pytest.approx([25] * 4)


def test_worker_processes_give_the_same_runs_in_the_same_order():
    options = {"methods": [Ridge, "eszsl"], "settings": {"penalty": "300"}, "seeds": 4}
    score = partial(score_gzsl, *problem(noise=5), **options)
    shares = []
    spread, alone = score(workers=2, progress=shares.append), score(workers=1)
    assert list(spread) == list(alone)
    for method, scores in spread.items():
        assert scores.intervals["calibrated_harmonic"] > 0
        assert scores.runs == [pytest.approx(run) for run in alone[method].runs]
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("options", [{"schedule": "paper"}, {"device": "cuda"}])
def test_the_papers_schedule_and_a_gpu_keep_to_one_process(monkeypatch, options):
    monkeypatch.setattr(Eszsl, "slow", True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    shares = []
    score_gzsl(*DATA, methods=["eszsl"], seeds=2, progress=shares.append, **options)
    assert shares == [0.25] * 4


def test_the_generative_methods_run_in_worker_processes():
    options = {"methods": ["cada-vae", "tf-vaegan"], "settings": {"steps": 120, "hidden": 64}}
    found = score_gzsl(*DATA, **options, seeds=1, workers=2)
    assert min(scores.zsl for scores in found.values()) > 70


def test_settings_reach_the_methods_that_declare_them():
    given = {"cada_vae.steps": "7", "steps": 5, "rates": "0.5,2", "components": "none"}
    loaded = load_methods([*METHODS, Ridge], given | {"penalties": "10", "Ridge.penalty": "2"})
    assert [method.settings for method in loaded.values()] == [
        {"penalties": (10,)},
        {"rates": (0.5, 2)},
        {"steps": 7, "components": None},
        {"steps": 5, "components": None},
        {"penalty": 2},
    ]
    found = score_gzsl(*DATA, methods=["ale"], settings={"rates": "0.5", "rounds": 1}, seeds=1)
    assert found["ale"].settings[0].items() >= {"rate": 0.5, "rounds": 1}.items()


def test_the_curve_agrees_with_the_mean_figures():
    found = score_gzsl(*problem(noise=5), methods=["eszsl"], seeds=3)["eszsl"]
    seen, unseen = np.array(found.curve["seen"]), np.array(found.curve["unseen"])
    assert abs(found.runs[0]["ausuc"] - found.ausuc) > 0.4
    assert unseen[-1] == pytest.approx(found.zsl, abs=0.01)
    assert np.diff(unseen) @ (seen[1:] + seen[:-1]) / 200 == pytest.approx(found.ausuc, abs=0.2)


def test_the_gain_is_taken_seed_by_seed():
    good, bad = (score_gzsl(*problem(noise=n), methods=["eszsl"])["eszsl"] for n in (0.5, 5))
    assert good.against(bad).gain.points["zsl"] == pytest.approx(good.zsl - bad.zsl)
    assert set(bad.against(bad).gain.intervals.values()) == {0}
    assert bad.intervals["zsl"] > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": np.where(np.arange(300)[:, None] == 7, np.inf, DATA.features)}, "rows 7"),
        ({"labels": DATA.labels + 1}, "0 to 19"),
        ({"split": np.where(DATA.split == "test_seen", "train", DATA.split)}, "none in test_seen"),
        ({"split": np.where(DATA.labels == 2, "test_seen", DATA.split)}, "no train image: 2"),
        ({"labels": np.where(TRAIN, DATA.labels, DATA.labels % SEEN)}, "train images too"),
        ({"signatures": DATA.signatures + np.inf}, "signatures hold"),
        ({"methods": ["dap"]}, "Choose from eszsl"),
        ({"methods": ["json:JSONDecoder"]}, "must extend"),
        ({"settings": {"depth": 3}}, "eszsl takes penalties"),
        ({"settings": {"ale.rounds": 3}}, "no setting 'ale.rounds'"),
        ({"settings": {"penalties": "-1"}}, "penalties must .*, not '-1'"),
        ({"seeds": 0}, "seeds must be from 1"),
        ({"schedule": "slow"}, "default, paper"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(DatasetFactoryError, match=message):
        score_gzsl(**{**DATA._asdict(), "methods": ["eszsl"], **changes})


def test_three_seen_classes_are_too_few_to_choose_settings_on():
    with pytest.raises(DatasetFactoryError, match="There are 3"):
        Eszsl().fit(DATA.features[:45], DATA.labels[:45], DATA.signatures)

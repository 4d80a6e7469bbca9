import json
import re
import shutil

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.annotators.baselines.linear import logistic
from dataset_factory.editing import edit
from dataset_factory.evaluation.accuracy import class_accuracy
from dataset_factory.evaluation.forest import ZeroShotForest
from dataset_factory.folder.held_out import held_out_rows
from dataset_factory.folder.stored_results import stored_results
from support import cli
from support.docs import run
from support.gzsl import problem, write_xlsa
from support.toy import make_toy

DATA = problem()
BACKBONE = "resnet18.a1_in1k"


def with_scores(root, data):
    api.import_xlsa(write_xlsa(root / "xlsa", data), root / "data")
    api.annotate(root / "data", "linear")
    return root / "data"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return with_scores(tmp_path_factory.mktemp("features"), DATA)


@pytest.fixture
def dataset(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_the_commands_lead_from_xlsa_files_to_both_tables(tmp_path, capsys):
    def printed(*words):
        run(list(map(str, words)))
        return capsys.readouterr().out

    root = tmp_path / "data"
    printed("import", "xlsa", write_xlsa(tmp_path / "xlsa"), root)
    assert "Run `annotate` first" in cli("evaluate", "forest", root, ok=False).stderr
    api.annotate(root, "linear")
    forest = json.loads(printed("evaluate", "forest", root, "--trees", 5, "--json"))
    assert list(forest["results"]) == ["dap", "signature", "roc", "propagated"]
    assert all(scores["zsl"] > 80 for scores in forest["results"].values())
    assert re.search(
        r"\([\d.]+ to [\d.]+\)", printed("evaluate", "forest", root, "--method", "dap")
    )
    gzsl = json.loads(printed("evaluate", "gzsl", root, "--method", "eszsl", "--json"))
    assert {"zsl", "seen", "unseen", "harmonic"} <= set(gzsl["results"]["eszsl"])
    options = "--method", "eszsl", "--config", "linear", "--baseline", "default"
    assert "over default" in printed("evaluate", "gzsl", root, *options)
    assert "300" in printed("export", "xlsa", root, tmp_path / "out")
    assert printed("results", root, "--format", "csv").count("\n") == 1 + 2 + 4 + 1


def test_a_subset_is_scored_against_a_baseline_and_stored_apart(dataset, capsys):
    names = ["attribute-2", "attribute-1"]
    result = api.evaluate_gzsl(dataset, methods=["eszsl"], attributes=names, baseline="default")
    assert result.twins
    assert "have the same signature" in capsys.readouterr().err
    whole = api.evaluate_gzsl(dataset, methods=["eszsl"]).results["eszsl"]
    assert result.baseline_results["eszsl"] == whole
    assert result.results["eszsl"].gain.points["zsl"] == pytest.approx(
        result.results["eszsl"].zsl - whole.zsl
    )
    subset, everything = stored_results(Folder.open(dataset).manifest.config("default"), "gzsl")
    assert everything.figures["zsl"] == whole.zsl > subset.figures["zsl"]


def test_word_vectors_stand_in_for_attributes(dataset, tmp_path):
    file = tmp_path / "vectors.txt"
    file.write_text(
        "".join(f"kind_{c} {' '.join(map(str, s))}\n" for c, s in enumerate(DATA.signatures))
    )
    by_words, by_attributes = (
        api.evaluate_gzsl(dataset, methods=["eszsl"], seeds=1, vectors=v) for v in (file, None)
    )
    assert by_words.semantics == "word vectors"
    assert by_words.results["eszsl"].runs[0] == pytest.approx(
        by_attributes.results["eszsl"].runs[0]
    )


def test_logistic_regression_agrees_with_scikit_learn():
    x = np.c_[problem(noise=3).features / 3, np.ones(300)].astype(np.float32)
    labels = DATA.signatures[DATA.labels, :2].astype(np.int8)
    labels[::3, 1] = -1
    found = logistic(x, labels, 0.05, np.zeros((25, 2), np.float32))
    for column, known in enumerate(labels.T >= 0):
        peer = LogisticRegression(C=1 / (0.05 * 300), tol=1e-8).fit(
            x[known, :-1], labels[known, column]
        )
        np.testing.assert_allclose(
            found[:, column], np.r_[peer.coef_[0], peer.intercept_], atol=0.01
        )


def test_classifiers_learn_from_neither_validation_nor_test_images(original, tmp_path):
    folder = Folder.open(original)
    labels = folder.labels("linear")
    validation = np.isin(
        labels.ids, held_out_rows(folder, "linear", labels.take(labels.split == "train")).ids
    )
    assert validation.sum() == 32
    assert set(labels.split[validation]) == {"train"}
    trained = (labels.split == "train") & ~validation
    features = DATA.features.copy()
    features[labels.ids[~trained].astype(int) - 1] *= -3
    other = Folder.open(with_scores(tmp_path, DATA._replace(features=features))).labels("linear")
    np.testing.assert_array_equal(other.scores[trained], labels.scores[trained])


def test_a_saved_forest_gives_the_reported_accuracy(dataset, tmp_path):
    options = {"methods": ["propagated"], "trees": 4, "seeds": 1, "save": tmp_path / "forests"}
    options["protocol"] = "paper"
    result = api.evaluate_forest(dataset, **options)
    forest, labels = ZeroShotForest.load(result.saved[0]), Folder.open(dataset).labels("linear")
    labels = labels.take(labels.split == "test_unseen")
    columns = np.array([forest.class_names.index(f"kind+{c}") for c in labels.label])
    accuracy = class_accuracy(forest.decision_function(labels.scores), columns)
    assert result.results["propagated"].zsl == pytest.approx(100 * accuracy)
    (stored,) = stored_results(Folder.open(dataset).manifest.config("linear"), "forest")
    assert stored.setup["options"] == "4 trees"
    with pytest.raises(DatasetFactoryError, match="overwrite=True"):
        api.evaluate_forest(dataset, **options)


def test_score_noise_is_a_config_that_says_it_is_simulated(tmp_path, load):
    root = make_toy(tmp_path / "toy")
    api.annotate(root, "score-noise", eta=0.3, per_attribute=True)
    api.annotate(root, "score-noise", eta=0.0, name="perfect")
    assert not api.validate(root).problems
    assert "Simulated from the true labels" in (root / "README.md").read_text()
    row = load(root, "score-noise")["train"][0]
    assert row["attributes"] == [int(score > 0.5) for score in row["scores"]]
    folder = Folder.open(root)
    assert (folder.labels("score-noise").attributes != folder.labels().attributes).any()
    np.testing.assert_array_equal(folder.labels("perfect").scores, folder.labels().attributes)
    assert api.evaluate_forest(root, "perfect", methods=["roc"], trees=5).results[
        "roc"
    ].zsl == pytest.approx(100)
    with pytest.raises(DatasetFactoryError, match="eta must be"):
        api.annotate(root, "score-noise", eta=-1)


def test_validation_images_follow_what_the_annotator_trained_on(tmp_path):
    root = make_toy(tmp_path / "toy")
    api.annotate(root, "score-noise", eta=0.1, name="made")

    def validation_images(**settings):
        with edit(root) as editor:
            config = editor.manifest.config("made")
            editor.put_config(
                "made", config.replace(provenance=config.provenance.replace(settings=settings))
            )
        return api.evaluate_forest(root, methods=["dap"]).validation_images

    assert validation_images(simulated=True) == 13 * 6
    assert validation_images() == 6
    with edit(root) as editor:
        classes = [c.replace(detector="train") if c.seen else c for c in editor.manifest.classes]
        editor.manifest = editor.manifest.replace(classes=classes)
    with pytest.raises(DatasetFactoryError, match='validate_on="test_seen"'):
        validation_images()
    assert (
        api.evaluate_forest(root, methods=["dap"], validate_on="test_seen").validation_images == 26
    )


def test_images_are_evaluated_as_their_exported_features_are(tmp_path):
    root = make_toy(tmp_path / "toy", per_class=5)
    direct = api.evaluate_gzsl(root, methods=["eszsl"], seeds=1, backbone=BACKBONE)
    assert direct.results["eszsl"].zsl > 40
    api.export_xlsa(root, tmp_path / "out", backbone=BACKBONE)
    api.import_xlsa(tmp_path / "out", tmp_path / "again")
    assert (
        api.evaluate_gzsl(tmp_path / "again", methods=["eszsl"], seeds=1).results == direct.results
    )


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("evaluate_gzsl", {"attributes": "novel"}, "selects no attribute"),
        ("evaluate_gzsl", {"attributes": "some"}, "or a file of names"),
        ("evaluate_gzsl", {"attributes": ["wings"]}, "Unknown attributes: wings"),
        ("evaluate_gzsl", {"baseline": "nope"}, "no config 'nope'"),
        ("evaluate_gzsl", {"backbone": BACKBONE}, "has no images"),
        ("evaluate_gzsl", {"attributes": "seen", "vectors": "v.txt"}, "not both"),
        ("evaluate_forest", {"config": "default"}, "one of: linear"),
        ("evaluate_forest", {"threshold": 50}, "run from 0 to 1"),
    ],
)
def test_mistakes_are_named(original, command, options, message):
    with pytest.raises(DatasetFactoryError, match=message):
        getattr(api, command)(original, **options)

import io
import json
import shutil
from contextlib import redirect_stdout

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors import safe_open

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.cells import BACKBONE as CELLS
from dataset_factory.annotators.ranking import youden_threshold
from dataset_factory.editing import edit
from dataset_factory.folder.features import dataset_features
from dataset_factory.labelling.job import Annotation
from dataset_factory.measuring.forest_inputs import forest_task
from support import cli
from support.annotating import BACKBONE, BRIEFLY, import_photos, run_here, write_vectors
from support.toy import COLOURS, SHAPES, VOCABULARY, make_toy


@pytest.fixture(scope="module")
def annotated(cached_toy, tmp_path_factory):
    root = shutil.copytree(cached_toy, tmp_path_factory.mktemp("annotated") / "toy")
    with redirect_stdout(io.StringIO()) as printed:
        run_here("annotate", root, "--method", "zsla", "--backbone", BACKBONE, "--json")
    result = json.loads(printed.getvalue())
    assert [result[k] for k in ("config", "rows", "seen", "synthesized")] == ["zsla", 144, 6, 3]
    assert (result["estimate"], result["no_estimate"]) == (None, "This method makes none.")
    return Folder.open(root)


def change(root, **fields):
    with edit(root) as editor:
        editor.manifest = editor.manifest.replace(**fields)


def set_seen(root, names):
    with edit(root) as editor:
        editor.put_config(
            "default", editor.manifest.config("default").replace(seen_attributes=names)
        )


def test_the_config_loads_and_says_how_it_was_made(annotated, load):
    row = load(annotated.root, "zsla")["test_unseen"][0]
    assert row["image"].size == (96, 96)
    assert len(row["attributes"]) == len(row["scores"]) == len(row["peaks"]) == 9
    config = annotated.manifest.configs["zsla"]
    assert config.seen_attributes == VOCABULARY.seen
    assert config.provenance.description.startswith("Model-labelled")
    assert str(annotated.root) not in annotated.manifest.to_json()
    api.validate(annotated.root)


def test_labels_locations_and_class_matrix_follow_from_the_scores(annotated):
    found = annotated.labels("zsla")
    job = Annotation.prepare(annotated.manifest, "zsla", backbone=BACKBONE)
    seen, _ = job.visible(annotated.labels())
    threshold = youden_threshold(found.align(seen.ids).select(seen.names).scores, seen.attributes)
    assert (found.attributes == (found.scores >= threshold)).all()
    np.testing.assert_array_equal(found.locations.xy, found.peaks[found.attributes == 1])
    means = [found.attributes[found.label == c].mean(axis=0) for c in range(18)]
    np.testing.assert_allclose(annotated.class_matrix("zsla"), means)


def test_synthesized_detectors_do_not_fire_on_every_image(annotated):
    novel = annotated.labels("zsla").select(VOCABULARY.novel).attributes
    assert 0.02 < novel.mean() < 0.6


def test_the_forest_validates_on_images_that_trained_no_detector(cached_toy, tmp_path):
    """Without validation classes too, and with scores that `factored` made without those images."""
    root = shutil.copytree(cached_toy, tmp_path / "toy")
    classes = Folder.open(root).manifest.classes
    change(root, classes=[c.replace(detector="train") if c.seen else c for c in classes])
    api.annotate(root, backbone=BACKBONE)
    folder = Folder.open(root)
    task, _ = forest_task(folder, "factored")
    assert len(task.truth) == round(0.2 * 13 * 6)
    stored = folder.labels("factored").scores
    assert not (task.validation.scores[:, None] == stored).all(axis=2).any()


def test_response_maps_belong_to_the_top_images_that_the_report_shows(annotated):
    found = annotated.labels("zsla")
    found = found.take(found.split != "train")
    path = annotated.path(annotated.manifest.configs["zsla"].extras["responses.safetensors"])
    with safe_open(path, "numpy") as file:
        maps, ids = file.get_tensor("maps"), json.loads(file.metadata()["ids"])
    assert (maps.shape, maps.dtype) == ((9, 8, 7, 7), np.uint8)
    for attribute, top in enumerate(map(found.align, ids)):
        assert top.scores[:, attribute].tolist() == sorted(found.scores[:, attribute])[:-9:-1]
        across, down = (top.peaks[:, attribute] * 7).astype(int).T
        assert (maps[attribute, range(8), down, across] == 255).all()


def test_zsla_finds_novel_attributes_and_the_result_is_recorded(annotated):
    result = json.loads(cli("evaluate", "attributes", annotated.root, "--json").stdout)
    assert (result["seen"]["attributes"], result["novel"]["attributes"]) == (6, 3)
    assert result["novel"]["mauroc"] > 0.65
    assert result["novel"]["mla"] > 0.8
    api.evaluate_attributes(annotated.root, "zsla", splits=["train"])
    recorded = Folder.open(annotated.root).manifest.configs["zsla"].results["attributes"]
    assert recorded["novel"] == result["novel"]
    table = cli("evaluate", "attributes", annotated.root, "--per-attribute").stdout
    assert f"{result['novel']['mauroc']:.3f}" in table
    assert "blue triangle" in table


def test_evaluation_needs_an_annotators_config(cached_toy, annotated):
    with pytest.raises(DatasetFactoryError, match="Run `annotate` first"):
        api.evaluate_attributes(cached_toy)
    with pytest.raises(DatasetFactoryError, match="one of: zsla"):
        api.evaluate_attributes(annotated.root, "default")
    with pytest.raises(DatasetFactoryError, match="no rows in test"):
        api.evaluate_attributes(annotated.root, splits=["test"])


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("zsla", {"seen_groups": [1, 3], "locations": False, "unimodal": 0, "seed": 3, **BRIEFLY}),
        ("cge", {"backbone": BACKBONE, "epochs": 2, "vectors": "VECTORS"}),
        ("linear", {"backbone": "resnet18", "weights": "WEIGHTS", "all_attributes": True}),
        ("score-noise", {"eta": 0.3, "per_attribute": True, "seed": 2}),
    ],
)
def test_the_recorded_command_remakes_the_config(method, options, own_toy, tmp_path):
    root = make_toy(tmp_path / "small", 3) if "weights" in options else own_toy
    places = {
        "DIR": root,
        "VECTORS": write_vectors(tmp_path / "glove.txt", [*COLOURS, *SHAPES]),
        "WEIGHTS": hf_hub_download(f"timm/{BACKBONE}", "model.safetensors"),
    }
    options = {name: places.get(str(value), value) for name, value in options.items()}
    api.annotate(root, method, name="mine", **options)
    before = Folder.open(root).manifest.configs["mine"]
    run_here(*(places.get(word, word) for word in before.provenance.command))
    assert Folder.open(root).manifest.configs["mine"] == before
    assert not any("/" in word for word in before.provenance.command)


def test_the_card_counts_only_the_images_that_were_learned_from(cached_toy, tmp_path, monkeypatch):
    labels = Folder.open(cached_toy).labels().attributes[:30].copy()
    labels[20:] = -1
    root, _ = import_photos(cached_toy, tmp_path, VOCABULARY, labels)
    assert api.annotate(root, "linear", backbone=BACKBONE).labelled_images == 20
    assert "to 20 train images" in (root / "README.md").read_text()
    monkeypatch.setattr("dataset_factory.labelling.job.MOST_ROWS", 15)
    assert api.annotate(root, "linear", backbone=BACKBONE).labelled_images == 15


def test_other_labels_are_not_replaced_by_accident(own_toy):
    api.noise(own_toy, 0.3)
    api.annotate(own_toy, "zsla", **BRIEFLY)
    for options in ({"source": "walr-0.3"}, {"name": "walr-0.3"}, {"name": "default"}):
        with pytest.raises(DatasetFactoryError, match="name"):
            api.annotate(own_toy, "zsla", **BRIEFLY, **options)
    api.annotate(own_toy, "zsla", source="walr-0.3", name="noisy", **BRIEFLY)
    folder = Folder.open(own_toy)
    assert folder.manifest.configs["noisy"].provenance.parent == "walr-0.3"
    assert not np.array_equal(folder.labels("noisy").scores, folder.labels("zsla").scores)


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("zsal", {}, "no annotation method 'zsal'"),
        ("zsla", {"source": "walr-0.9"}, "no config 'walr-0.9'"),
        ("zsla", {"seen_groups": [1]}, r"adjective 'red' \(in 1\).*part 'disc' \(in 1\)"),
        ("zsla", {"seen_groups": [7]}, "among 1, 2, 3"),
        ("zsla", {"schedule": "long"}, "schedule"),
        ("zsla", {"unimodal": float("nan")}, "unimodal"),
        ("zsla", {"device": "tpu"}, "`device`"),
        ("zsla", {"eta": 0.2}, "doesn't take `eta`"),
        ("a-lago", {"unimodal": 1}, "doesn't take `unimodal`"),
        ("zsla", {"settings": {"epoch": 3}}, "take `epoch`. Its settings are seed, .*epochs"),
        ("zsla", {"ray": "local", "device": "cuda:1"}, "Ray hands out the GPUs"),
        ("zsla", {"precision": "half"}, "no `precision` called 'half'"),
        ("zero-shot", {"backbone": BACKBONE}, "doesn't take `backbone`"),
        ("nowhere:Method", {}, "can't be imported"),
        ("json:JSONDecoder", {}, "must extend"),
        ("cge", {}, "`vectors`"),
        ("score-noise", {}, "`eta`"),
        ("score-noise", {"eta": 0.2, "locations": False}, "doesn't take `locations`"),
    ],
)
def test_mistakes_are_named_before_any_work(cached_toy, method, options, cause):
    with pytest.raises(DatasetFactoryError, match=cause):
        api.annotate(cached_toy, method, **options)


def test_seen_attributes_without_a_positive_are_named(own_toy, capsys):
    result = api.annotate(own_toy, "zsla", seen_groups=[1, 3], **BRIEFLY)
    assert result.without_positives == list(VOCABULARY.novel)
    assert ", ".join(VOCABULARY.novel) in capsys.readouterr().err


def test_attributes_that_are_not_compounds_get_direct_detectors(own_toy):
    first, *rest = VOCABULARY.attributes
    plain = first.replace(adjective=None, part=None, seen=False)
    change(own_toy, vocabulary=VOCABULARY.replace(attributes=[plain, *rest]))
    set_seen(own_toy, VOCABULARY.seen[1:])
    options = {"backbone": BACKBONE, "epochs": 64}
    assert api.annotate(own_toy, "a-lago", name="some", **options).attributes == 8
    assert api.annotate(own_toy, "a-lago", name="all", all_attributes=True, **options).seen == 6
    some, every = (Folder.open(own_toy).labels(name) for name in ("some", "all"))
    np.testing.assert_array_equal(every.scores[:, 1:], some.scores)
    assert api.evaluate_attributes(own_toy, "all").per_attribute[0].auroc > 0.8


def test_images_validate_where_no_class_does(cached_toy):
    folder = Folder.open(cached_toy)
    classes = [c.replace(detector="train") for c in folder.manifest.classes]
    job = Annotation.prepare(folder.manifest.replace(classes=classes), "zsla")
    seen, validation = job.visible(folder.labels())
    assert (len(seen), validation.sum()) == (78, 16)


def test_score_noise_is_dispatched(own_toy):
    result = api.annotate(own_toy, "score-noise", eta=0.2, per_attribute=True, name="blurred")
    assert (result.config, result.attributes, result.rows) == ("blurred", 9, 144)
    assert Folder.open(own_toy).labels("blurred").scores.shape == (144, 9)


def test_ray_fills_the_cache_with_the_same_features(tmp_path):
    extractors = {CELLS: Backbone(BACKBONE, device="cpu", precision="float32")}
    here, there = (
        dataset_features(Folder.open(make_toy(tmp_path / name, 4)), extractors, ray)
        for name, ray in (("here", None), ("there", "local"))
    )
    found, expected = (x.of(here.ids).backbone.read() for x in (there, here))
    np.testing.assert_allclose(found, expected, atol=0.01)

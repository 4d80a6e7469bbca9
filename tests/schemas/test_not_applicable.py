"""`only_for` through training, labels, fill, noise, audit, metrics and exports."""

import numpy as np
import pytest
from PIL import Image

import dataset_factory as df
from dataset_factory import Folder
from dataset_factory.annotators.noise import KINDS, corrupt
from dataset_factory.schemas.answers import conflicts
from dataset_factory.sources.vocabulary.reading import as_vocabulary
from support.annotating import BACKBONE
from support.answers import from_answers
from support.clothes import NA, answers_of

WORDS = as_vocabulary(
    {
        "questions": {
            "garment": ["shirt", "jeans"],
            "sleeves": {"options": ["short", "long"], "only_for": {"garment": ["shirt"]}},
            "collar": {"only_for": {"garment": ["shirt"]}},
            "worn": None,
        }
    }
)
#: By row number, in a cycle. Each has a colour of its own.
TRUE = [["shirt", "short", "yes", "no"], ["shirt", "long", "no", "yes"], ["jeans", NA, NA, "yes"]]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Rows 0 to 29 train, 30 to 38 are tested, and the last six have no answers."""
    path, rng = tmp_path_factory.mktemp("only-for") / "d", np.random.default_rng(0)
    labels = from_answers(np.array([*TRUE * 13, *[[None] * 4] * 6], object), WORDS)
    pixels = (np.eye(3)[n % 3] * 200 + rng.uniform(0, 50, (32, 32, 3)) for n in range(45))
    rows = (
        {
            "id": str(n),
            "image": Image.fromarray(image.astype(np.uint8)),
            "attributes": labels[n],
            "split": "test_seen" if 30 <= n < 39 else "train",
        }
        for n, image in enumerate(pixels)
    )
    df.write_dataset(path, rows, vocabulary=WORDS.with_seen(WORDS.names))
    df.annotate(path, backbone=BACKBONE, text_model="none")
    df.fill(path)
    return path


@pytest.mark.parametrize("config", ["factored", "filled"])
def test_a_model_says_not_applicable_where_its_own_answers_rule_a_question_out(root, config):
    found = answers_of(root, config)
    assert [list(found[str(n)].values()) for n in range(39, 45)] == TRUE * 2


def test_scores_are_measured_only_where_their_question_applies(root):
    result = df.evaluate_attributes(root, "factored", min_positives=1)
    assert {row.auroc for row in result.per_attribute} == {1}
    assert [(q.checked, q.accuracy) for q in result.questions] == [(9, 1)] * 4


def test_not_applicable_is_no_suspect(root):
    suspects = df.audit(root, backbone=BACKBONE, text_model="none", top=1000).suspects
    on_jeans = {suspect.attribute for suspect in suspects if int(suspect.id) % 3 == 2}
    assert on_jeans == {"garment::shirt", "garment::jeans", "worn"}


@pytest.mark.parametrize("kind", KINDS)
def test_wrong_labels_obey_only_for(root, kind):
    labels = Folder.open(root).labels()
    noisy = corrupt(labels, 0.5, 0, kind, WORDS).labels.attributes
    assert (noisy != labels.attributes).any()
    assert not conflicts(noisy, WORDS).any()


def test_exports_come_back_with_not_applicable(root, tmp_path):
    expected = answers_of(root)
    df.export_label_studio(root, tmp_path / "studio", config="default")
    assert "only for garment: shirt" in next((tmp_path / "studio").glob("*.xml")).read_text()
    (photos := tmp_path / "photos").mkdir()
    for row in expected:
        Image.new("RGB", (8, 8), (int(row), 0, 0)).save(photos / f"{row}.png")
    (words := tmp_path / "words.yaml").write_text(df.vocabulary(root).text)
    for name, export, config in (("a", df.export_csv, "default"), ("b", df.export_table, "filled")):
        export(root, file := tmp_path / f"{name}.csv", config=config)
        df.import_folder(photos, tmp_path / name, labels=file, vocabulary=words)
        found = answers_of(tmp_path / name)
        assert {row.removesuffix(".png"): own for row, own in found.items()} == expected

"""`vocabulary`, and `rename` of questions and options."""

import pytest

import dataset_factory as df
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.schemas.answers import conflicts
from support.clothes import NA, answers_of
from support.own_photos import write_csv


def apply(root, *replacements, **options):
    text = df.vocabulary(root).text
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (file := root.with_suffix(".yaml")).write_text(text, "utf-8")
    return df.vocabulary(root, file, **options)


def column(root, question):
    return [answers[question] for _, answers in sorted(answers_of(root).items())]


def check_and_undo(root, original_clothes):
    """The edit left every config sound, and `undo` brings back each of them."""
    folder = Folder.open(root)
    assert df.validate(root).valid
    for name in folder.manifest.configs:
        assert not conflicts(
            folder.labels(name).attributes, folder.manifest.vocabulary_of(name)
        ).any()
    df.undo(root)
    assert Folder.open(root).manifest == Folder.open(original_clothes).manifest


@pytest.mark.parametrize("name", ["clothes", "toy", "own", "cub", "released"])
def test_the_printed_file_of_any_dataset_changes_nothing(name, request):
    assert apply(request.getfixturevalue(name)).id is None


def test_new_questions_options_and_descriptions_are_one_edit(clothes, original_clothes, load):
    done = apply(
        clothes,
        *("      dress:\n", "      coat: a long top\n      dress:\n"),
        *("  cuffs:\n", "  belt:\n    only_for: {garment: [jeans, coat]}\n  cuffs:\n"),
        *("a top with buttons", "a buttoned top"),
    )
    assert done.summary == (
        "Added the question 'belt'; added the option 'garment::coat'; "
        "changed the descriptions of 'garment'"
    )
    assert set(done.stale_configs) >= {"filled"}
    assert column(clothes, "belt") == [NA, None, NA, NA, None, None]
    before = answers_of(original_clothes)
    assert all(own | before[row] == own for row, own in answers_of(clothes).items())
    assert Folder.open(clothes).labels().align("0").attributes[0, :4].tolist() == [1, 0, 0, 0]
    rows = {row["id"]: row for split in load(clothes).values() for row in split}
    assert rows["0"]["answers"]["belt"] == NA
    check_and_undo(clothes, original_clothes)


@pytest.mark.parametrize(
    ("change", "loss", "question", "after"),
    [
        (("      jeans:\n", ""), r"1 answer to 'garment' \(jeans: 1\)", "sleeves", ["long", None]),
        (("[shirt, dress]", "[dress]"), "'sleeves' .long: 1.*'cuffs'", "cuffs", [NA, NA, NA, "no"]),
        (
            ("    multiple: true\n", ""),
            "2 answers to 'pattern'",
            "pattern",
            [None, None, "printed"],
        ),
        (("  cuffs:", "  cuff:"), "2 answers to 'cuffs'.*rename", "cuff", [None, NA, NA, None]),
    ],
)
def test_given_answers_are_dropped_only_when_told_to(
    clothes, original_clothes, change, loss, question, after
):
    with pytest.raises(DatasetFactoryError, match=loss):
        apply(clothes, *change)
    assert Folder.open(clothes).manifest == Folder.open(original_clothes).manifest
    assert apply(clothes, *change, drop=True).erased
    assert column(clothes, question)[: len(after)] == after
    check_and_undo(clothes, original_clothes)


def test_a_question_that_comes_to_apply_is_unanswered(clothes, original_clothes):
    apply(clothes, "[shirt, dress]", "[shirt, dress, jeans]", "[short, long]", "[long, short]")
    assert column(clothes, "sleeves") == ["long", None, "short", "long", None, "short"]
    assert column(clothes, "cuffs") == ["yes", None, NA, "no", None, NA]
    assert Folder.open(clothes).manifest.vocabulary.question("sleeves").options == ("long", "short")
    check_and_undo(clothes, original_clothes)


def test_merged_options_keep_every_answer(clothes, original_clothes):
    done = df.rename(clothes, "dress", "jeans", merge=True)
    assert done.summary == "Merged 'garment::dress' into 'garment::jeans', on 2 photos"
    assert column(clothes, "garment") == ["shirt", "jeans", "jeans", "jeans", None, None]
    assert column(clothes, "sleeves") == ["long", None, "short", "long", None, "short"]
    assert Folder.open(clothes).labels("model").scores[0, :2].tolist() == pytest.approx([0.6, 0.4])
    check_and_undo(clothes, original_clothes)


def test_a_renamed_question_leaves_its_old_name_nowhere(clothes, original_clothes):
    assert df.rename(clothes, "sleeves", "arms").stale_configs == ()
    assert column(clothes, "arms") == column(original_clothes, "sleeves")
    assert "sleeves" not in (clothes / "manifest.json").read_text("utf-8")
    assert df.diff(original_clothes, clothes).renamed["sleeves::long"] == "arms::long"
    check_and_undo(clothes, original_clothes)
    df.rename(clothes, "shirt", "blouse")
    only_for = Folder.open(clothes).manifest.vocabulary.only_for
    assert only_for["sleeves"] == {"garment": ("blouse", "dress")}


@pytest.mark.parametrize(
    ("old", "new", "merge", "message"),
    [
        ("dress", "jeans", False, "exists already.*merge"),
        ("sleeves", "Cuffs", False, "exists already"),
        ("sleeves", "id", False, "such a column"),
        ("short", NA, False, "needs no option"),
        ("dress", "sleeves::long", True, "no other option of 'garment'"),
        ("short", "long", True, "one option left"),
        ("cuffs", "pattern::cuffs", False, "only_for"),
        ("garment", "size", True, "two options of one question"),
    ],
)
def test_a_rename_that_would_change_a_meaning_is_refused(
    original_clothes, old, new, merge, message
):
    with pytest.raises(DatasetFactoryError, match=message):
        df.rename(original_clothes, old, new, merge=merge)


def test_a_new_option_from_a_label_file_is_absent_where_another_was_chosen(own, tmp_path):
    df.relabel(
        own, write_csv(tmp_path / "a.csv", ["image", "colour"], ["0.jpg", "teal"]), new_names=True
    )
    labels = Folder.open(own).labels().select(["colour::teal"])
    assert sorted(labels.attributes[:, 0]) == [0] * 23 + [1]


def test_a_question_mark_makes_a_question_unanswered(own, tmp_path):
    df.relabel(own, write_csv(tmp_path / "a.csv", ["image", "colour"], ["0.jpg", "?"]))
    assert Folder.open(own).labels().align(["0.jpg"]).attributes[0, :3].tolist() == [-1] * 3


def test_a_dataset_with_its_own_matrix_and_locations_loses_an_attribute(cub):
    before = Folder.open(cub)
    old, matrix = before.labels(), before.class_matrix()
    asked = next(q for q in before.manifest.vocabulary.questions if len(q.columns) > 1)
    (first, second), rest = asked.columns[:2], list(range(len(old.names)))
    df.rename(cub, old.names[first], old.names[second], merge=True)
    after, expected = Folder.open(cub), old.attributes.copy()
    expected[:, second] |= expected[:, first]
    matrix[:, second] = matrix[:, [first, second]].max(axis=1)
    rest.remove(first)
    assert (after.labels().attributes == expected[:, rest]).all()
    assert after.class_matrix() == pytest.approx(matrix[:, rest], nan_ok=True)
    assert len(after.labels().locations.row) == len(old.locations.row) > 0
    assert df.validate(cub).valid


def test_renders_gain_questions_but_keep_their_attributes(released):
    apply(released, "attributes:", "questions: [blurred]\nattributes:")
    df.rename(released, "cube", "block")
    assert df.validate(released).valid
    with pytest.raises(DatasetFactoryError, match="can't be dropped or merged"):
        df.rename(released, "block::red", "blue", merge=True)

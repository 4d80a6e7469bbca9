"""`accuracy`, `fill --accuracy` and `suggest`, with a labeller who knows the answers."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy.special import softmax

import dataset_factory as df
from dataset_factory.annotators.contract import Annotator, Response
from dataset_factory.folder.sample import Sample
from support.checking import COLOURS, VOCABULARY, World
from support.docs import run


def holds(found, world, questions=("colour", "worn")):
    return all(
        found.questions[q].low <= world.true_accuracy(q) <= found.questions[q].high
        for q in questions
    )


def test_a_sample_is_recorded_answered_and_grown(world, capsys):
    first = df.accuracy(world.root, sample=60, seed=0)
    assert len(set(first.to_label)) == 60 and first.overall.accuracy is None
    assert df.accuracy(world.root, sample=60).to_label == first.to_label
    world.answer(first.to_label[:30])
    half = df.accuracy(world.root)
    assert half.to_label == first.to_label[30:] and half.questions["colour"].checked == 30
    assert df.accuracy(world.root, sample=200, seed=0).to_label[:30] == half.to_label
    world.answer_sample(200)
    capsys.readouterr()
    run(["accuracy", str(world.root), "--json"])
    printed, found = json.loads(capsys.readouterr().out), df.accuracy(world.root)
    colour, worn = printed["questions"]["colour"], found.questions["worn"]
    assert printed["to_label"] == [] and colour["checked"] == 200 and holds(found, world)
    assert colour["high"] - colour["low"] < 0.6 * (half.overall.high - half.overall.low)
    assert {colour["confusions"][0][key] for key in ("answer", "guess")} < {"red", "blue", "green"}
    rest = world.truth.index.difference(Sample.read(df.Folder.open(world.root)).ids)
    says, is_worn = world.scores.loc[rest, "worn"] >= 0.5, world.truth.loc[rest, "worn"] == 1
    assert worn.precision.low < is_worn[says].mean() < worn.precision.high
    assert worn.recall.low < says[is_worn].mean() < worn.recall.high
    assert df.validate(world.root).valid


def test_answers_picked_by_hand_are_no_sample_but_are_allowed_for(world):
    easy = world.right.index[world.right.all(axis=1)]
    world.answer(easy[:100])
    assert df.accuracy(world.root).questions["colour"].accuracy is None
    drawn = world.answer_sample(100)
    assert not set(drawn) & set(easy[:100])
    before = df.accuracy(world.root).questions["colour"]
    world.answer(world.right.index[~world.right["colour"]].difference(drawn)[:40])
    after = df.accuracy(world.root)
    assert after.questions["colour"].checked == 100 and holds(after, world)
    assert after.questions["colour"].accuracy > before.accuracy + 0.06


@pytest.mark.parametrize("removed", [False, True])
def test_passing_over_the_hard_photos_doesnt_raise_the_figure(world, removed):
    drawn = df.accuracy(world.root, sample=150, seed=0).to_label
    hard = [row for row in drawn if not world.right.loc[row, "worn"]]
    world.answer(set(drawn) - set(hard))
    if removed:
        df.remove(world.root, hard)
    found = df.accuracy(world.root)
    assert list(found.to_label) == ([] if removed else hard)
    assert found.questions["worn"].low < world.true_accuracy("worn") - 0.02


def test_a_blank_means_cant_tell_only_once_its_question_is_worked_through(world):
    drawn = df.accuracy(world.root, sample=60, seed=0).to_label
    world.answer(drawn, COLOURS)
    world.answer(drawn[5:60:6], ["worn"])
    found = df.accuracy(world.root)
    assert len(found.to_label) == 50 and found.questions["worn"].accuracy is None
    world.answer(drawn[8:], ["worn"])
    found = df.accuracy(world.root)
    assert not found.to_label and holds(found, world)
    assert (found.questions["worn"].checked, found.questions["worn"].cannot_tell) == (53, 7)


def test_scores_imported_after_the_answers_are_not_judged_on_them(world):
    drawn = world.answer_sample(50)
    world.scores = world.scores.copy()
    world.scores.loc[list(drawn)] = world.truth.loc[list(drawn)].astype(float)
    world.import_scores("later")
    late = df.accuracy(world.root, "later").questions["colour"]
    assert late.accuracy is None and "has not learned" in late.reason
    assert len(world.answer_sample(50, "later")) == 50
    assert holds(found := df.accuracy(world.root, "later"), world) and found.photos == 50
    assert df.accuracy(world.root, "model").photos == 100


class Memory(Annotator):
    """Right on every photo that it has learned, and guessing on all others."""

    backbone, pooled, pairs_only = None, True, False

    def fit(self, training, progress=None):
        self.seen, self.labels = training.features.pooled(), training.labels.attributes * 1.0
        self.thresholds = np.full(self.labels.shape[1], 0.5, np.float32)

    def respond(self, features):
        nearness = softmax(features.pooled() @ self.seen.T, axis=1)
        return Response((nearness @ self.labels).clip(0, 1).astype(np.float32))

    def state(self):
        return {"seen": self.seen, "labels": self.labels}

    def restore(self, state):
        self.seen, self.labels = state["seen"], state["labels"]


def test_the_sample_teaches_the_model_and_still_judges_it_through_edits(world):
    drawn = world.answer_sample(80)
    result = df.annotate(world.root, Memory)
    learned = df.Folder.open(world.root).labels("memory").align(drawn).attributes
    assert (learned == world.truth.loc[list(drawn)].to_numpy()).all()
    colour = result.accuracy.questions["colour"]
    assert colour.checked == 80 and colour.low < 1 / 3 < colour.high < 0.6

    df.rename(world.root, "worn", "on a person")
    renamed = df.accuracy(world.root, "memory").questions
    assert renamed["on a person"] == result.accuracy.questions["worn"]
    df.remove(world.root, [drawn[3]])
    assert df.accuracy(world.root, "memory").questions["colour"].checked == 79
    df.undo(world.root)
    assert df.accuracy(world.root, "memory").questions == renamed
    df.remove(world.root, [drawn[3]])
    df.purge(world.root)
    assert df.accuracy(world.root, "memory").questions["colour"].high < 0.6
    for file in (path for path in world.root.rglob("*") if path.is_file()):
        text = pq.read_table(file).to_pydict() if file.suffix == ".parquet" else file.read_bytes()
        assert drawn[3] not in str(text) and "'worn'" not in str(text), file


def test_photos_that_the_sample_couldnt_reach_end_the_figure_until_it_grows(world):
    world.answer(world.ids[:250])
    world.answer_sample(60)
    (file := world.root.parent / "cleared.csv").write_text(
        "id,worn\n" + "".join(f"{row},?\n" for row in world.ids[:250])
    )
    df.relabel(world.root, file)
    found = df.accuracy(world.root)
    assert "couldn't reach 250 photos" in found.questions["worn"].reason
    assert holds(found, world, ["colour"]) and "1 of the 2 questions" in found.sentence
    world.answer_sample(120)
    assert holds(df.accuracy(world.root), world, ["worn"])


def test_fill_keeps_what_is_right_enough_and_suggest_names_the_rest(world):
    with pytest.raises(df.DatasetFactoryError, match="accuracy --sample 300"):
        df.fill(world.root, accuracy=0.9)
    world.answer_sample(250)
    result = df.fill(world.root, accuracy=0.9)
    filled, given = (df.Folder.open(world.root).labels(name) for name in ("filled", "default"))
    kept = (filled.attributes[:, 0] >= 0) & (given.attributes[:, 0] < 0)
    assert 200 < kept.sum() == result.questions["colour"].model < 350
    assert world.right.loc[filled.ids[kept], "colour"].mean() >= 0.9
    left = df.suggest(world.root, 2000)
    assert set(left.ids) == set(filled.ids[(filled.attributes < 0).any(axis=1)])
    assert sum(map(len, left.questions.values())) == result.left
    surest = world.scores[COLOURS].max(axis=1)
    doubtful = [row for row in left.ids if left.questions[row] == ["colour"]]
    assert surest[doubtful].is_monotonic_increasing
    world.answer(left.ids)
    assert [item.config for item in df.refresh(world.root).remade].count("filled") == 1
    assert df.accuracy(world.root).dataset.accuracy > 0.95


def test_fill_answers_a_question_only_where_it_is_known_to_apply(tmp_path):
    vocabulary = VOCABULARY.replace(only_for={"worn": {"colour": ("red", "blue")}})
    world = World(tmp_path / "data", 500, vocabulary)
    world.truth.loc[world.truth["colour::green"] == 1, "worn"] = 0
    world.answer_sample(300)
    df.fill(world.root, accuracy=0.88)
    filled = df.Folder.open(world.root).labels("filled").attributes
    unknown, green = filled[:, 0] < 0, filled[:, 2] == 1
    assert unknown.any() and (filled[unknown, 3] < 0).all() and (filled[green, 3] == 0).all()
    assert df.validate(world.root).valid


def test_the_sample_follows_merged_options_and_a_new_question(world, tmp_path):
    drawn = world.answer_sample(80)
    df.annotate(world.root, Memory)
    df.rename(world.root, "colour::green", "colour::blue", merge=True)
    assert df.accuracy(world.root, "memory").questions["colour"].checked == 80
    (file := tmp_path / "asked.yaml").write_text("questions: {colour: [red, blue], worn: , new: }")
    df.vocabulary(world.root, file)
    assert not df.accuracy(world.root, "model").to_label  # nothing judges a model that lacks it
    world.truth = world.truth.assign(new=world.truth["worn"])
    world.answer(world.truth.index.difference(drawn)[:20], ["new"])
    df.annotate(world.root, Memory)
    found = df.accuracy(world.root, "memory", out=tmp_path / "blind.csv")
    assert found.questions["colour"].checked == 80 and found.questions["colour"].high < 0.8
    assert found.questions["new"].accuracy is None and found.to_label == drawn
    assert pd.read_csv(tmp_path / "blind.csv")["new"].isna().all()

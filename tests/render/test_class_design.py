from collections import Counter
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from dataset_factory import DatasetFactoryError
from dataset_factory.render import Recipe
from dataset_factory.render.scene.classes import design_classes, subjects_of
from dataset_factory.render.scene.recipe import Property
from dataset_factory.sources.alpha_clevr.design import read_classes

NOVEL = {2, 3, 7, 11, 12, 16, 20, 21}
VOCABULARY = Recipe().vocabulary()


def assert_the_papers_structure(classes):
    assert Counter(len(c.attributes) for c in classes) == {3: 50, 4: 50, 5: 60}
    assert Counter((set(c.attributes) <= NOVEL, c.seen, c.detector) for c in classes) == {
        (False, True, "train"): 39,
        (False, True, "validation"): 11,
        (False, False, "none"): 50,
        (True, True, "none"): 30,
        (True, False, "none"): 30,
    }
    uses = Counter(a for c in classes for a in c.attributes)
    assert len(uses) == 24 and min(uses.values()) >= 17 and max(uses.values()) <= 33


def test_the_vocabulary_is_the_papers():
    assert VOCABULARY.names[:4] == ("gray cube", "gray cylinder", "gray sphere", "red cube")
    assert {i for i, a in enumerate(VOCABULARY.attributes) if not a.seen} == NOVEL


@given(st.integers(0, 2**32 - 1))
def test_any_seed_gives_the_papers_structure(seed):
    assert_the_papers_structure(design_classes(Recipe(), 160, seed))


@given(st.integers(1, 486), st.integers(0, 99))
def test_any_count_gives_distinct_unmixed_classes(count, seed):
    classes = design_classes(Recipe(), count, seed)
    assert len({c.attributes for c in classes}) == len({c.name for c in classes}) == count
    assert all(set(c.attributes) <= NOVEL or NOVEL.isdisjoint(c.attributes) for c in classes)
    assert abs(2 * sum(c.seen for c in classes) - count) <= 1
    trained = {a for c in classes if c.detector == "train" for a in c.attributes}
    assert trained and (count < 32 or len(trained) == 16)


def test_the_seed_decides_the_classes():
    first, again, other = (design_classes(Recipe(), 20, seed) for seed in (0, 0, 1))
    assert first == again != other


def test_the_stated_most_classes_are_possible_and_one_more_is_not():
    """Eight novel attributes make 56 + 70 + 56 sets, which are 3/8 of 486 classes."""
    assert len(design_classes(Recipe(), 486, 0)) == 486
    for count in (487, 10**15):
        with pytest.raises(DatasetFactoryError, match="at most 486 classes"):
            design_classes(Recipe(), count, 0)


def test_a_large_vocabulary_is_not_enumerated():
    recipe = Recipe(colors={f"c{i}": (i, 0, 0) for i in range(64)}, bricks={10: 1})
    assert len({c.attributes for c in design_classes(recipe, 50, 0)}) == 50
    with pytest.raises(DatasetFactoryError, match="up to 10,000 classes"):
        design_classes(recipe, 10_001, 0)


def test_the_authors_classes(real_data):
    classes = read_classes(real_data / "splits/alpha_clevr/att_splits.mat", Recipe())
    assert_the_papers_structure(classes)
    assert [c.seen for c in classes[:4]] == [False, True, False, True]
    assert classes[0].name == "GrayCylinder-BlueCube-PurpleSphere"  # the paper's own example


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"att": np.eye(312), "SeenClass": [0]}, "each of the 24 attributes"),
        ({"att": np.eye(24)}, "SeenClass"),
        ({"att": np.eye(24), "SeenClass": [1, 24]}, "counted from 0"),
        ({"att": np.eye(24)[:, [0, 0]], "SeenClass": [0]}, "no two the same"),
    ],
)
def test_other_class_files_are_refused(tmp_path, fields, message):
    savemat(tmp_path / "a.mat", fields)
    with pytest.raises(DatasetFactoryError, match=message):
        read_classes(tmp_path / "a.mat", Recipe())


@given(st.lists(st.sampled_from(get_args(Property)), min_size=1, unique=True), st.integers(0, 99))
def test_an_images_bricks_have_exactly_its_classs_attributes(adjectives, seed):
    recipe = Recipe(adjectives=adjectives, patterns=["plain", "dotted"], bricks={1: 1, 2: 1})
    attributes = recipe.vocabulary().attributes
    classes = design_classes(recipe, 8, seed)
    assert len({c.attributes for c in classes}) == 8
    for label, record in enumerate(classes):
        own = [attributes[a] for a in record.attributes]
        subjects = subjects_of(recipe, own, (seed, label, 0))
        assert all(set(s.looks[0]) == set(adjectives) for s in subjects)
        shown = {f"{value} {s.shape}" for s in subjects for value in s.looks[0].values()}
        assert shown == {a.name for a in own}
        assert record.detector == "none" or all(a.seen for a in own)


def test_one_of_groups_are_those_that_hold():
    assert not Recipe(extends="patterns").vocabulary().one_of
    alone = Recipe(adjectives=["material", "size"], shapes=["cube", "cone"], bricks={1: 1})
    assert alone.vocabulary().one_of == (
        ("rubber cube", "rubber cone", "metal cube", "metal cone"),
        ("small cube", "small cone", "large cube", "large cone"),
    )
    groups = Recipe(extends="toys").vocabulary().one_of
    assert len(groups) == 8 and groups[2][:2] == ("red wing", "orange wing")
    assert not Recipe(shapes=["toy", "cube"]).vocabulary().one_of


def test_toys_mostly_follow_their_classs_scheme():
    recipe = Recipe(extends="toys")
    classes, attributes = design_classes(recipe, 100, 0), recipe.vocabulary().attributes
    assert len({c.attributes for c in classes}) == 100 and sum(c.seen for c in classes) == 75
    uses = Counter(a for c in classes for a in c.attributes)
    assert len(uses) == 80 and min(uses.values()) >= 8
    own = [attributes[a] for a in classes[0].attributes]
    usual = {a.part: a.adjective for a in own}
    kept = [
        look["color"] == usual[part]
        for index in range(200)
        for part, look in zip(
            recipe.parts, subjects_of(recipe, own, (0, 0, index))[0].looks, strict=True
        )
    ]
    assert np.mean(kept) == pytest.approx(0.85, abs=0.03)


def test_every_scheme_can_be_a_class_and_one_more_cannot():
    recipe = Recipe(extends="toys", colors={"red": (255, 0, 0), "blue": (0, 0, 255)})
    assert len({c.attributes for c in design_classes(recipe, 256, 0)}) == 256
    with pytest.raises(DatasetFactoryError, match="at most 256 classes"):
        design_classes(recipe, 257, 0)

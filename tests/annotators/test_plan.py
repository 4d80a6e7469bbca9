import json
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from dataset_factory import DatasetFactoryError, plan
from dataset_factory.annotators.bases import Bases, check_bases
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support import cli
from support.toy import VOCABULARY, make_toy


def vocabulary_of(pairs):
    return Vocabulary(
        attributes=[Attribute(name=f"a{a} p{p}", adjective=f"a{a}", part=f"p{p}") for a, p in pairs]
    )


def grid(adjectives, parts):
    return vocabulary_of(np.ndindex(adjectives, parts))


def uses(attributes):
    return Counter(word for a in attributes for word in (a.adjective, a.part))


@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1), st.integers(1, 3))
def test_a_plan_is_as_small_as_a_search_of_all_subsets_finds(pairs, times):
    every = vocabulary_of(sorted(pairs)).attributes

    def enough(chosen):
        return all(uses(chosen)[word] >= min(times, n) for word, n in uses(every).items())

    found = plan(Vocabulary(attributes=every), times=times)
    assert enough(found.label)
    assert not any(map(enough, combinations(every, len(found.label) - 1)))
    assert found.minimum == len(found.label) == len(every) - len(found.synthesize)


@given(st.integers(2, 9), st.integers(2, 9), st.integers(0, 12))
def test_plans_are_even_connected_and_accepted_by_the_annotators(adjectives, parts, spare):
    vocabulary, budget = grid(adjectives, parts), 2 * max(adjectives, parts) + spare
    found = plan(vocabulary, budget=budget)
    assert len(found.label) == min(budget, adjectives * parts)
    for words in (vocabulary.adjectives, vocabulary.parts):
        assert np.ptp([uses(found.label)[word] for word in words]) <= 1
    planned = vocabulary.with_seen(a.name for a in found.label)
    check_bases(planned, 2, "zsla")
    members = Bases.of(planned).members
    assert connected_components(members.T @ members)[0] == 1


def test_what_is_labelled_already_is_preferred_or_kept():
    assert [a.name for a in plan(VOCABULARY).label] == list(VOCABULARY.seen)
    lopsided = grid(4, 4).with_seen(f"a0 p{p}" for p in range(4))
    assert sum(a.seen for a in plan(lopsided).label) == 2
    kept = plan(lopsided, keep_seen=True)
    assert (sum(a.seen for a in kept.label), kept.minimum) == (4, 10)


def test_attributes_that_are_no_compounds_are_named_but_not_planned():
    found = plan(Vocabulary(attributes=[*grid(3, 3).attributes, Attribute(name="flying")]))
    assert (len(found.label), len(found.synthesize), found.unplanned) == (6, 3, ("flying",))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (grid(5, 3), {"budget": 9}, "it takes 10 attributes"),
        (grid(5, 3), {"budget": -1}, "too small"),
        (grid(5, 3), {"times": 0}, "`times` must be 1 or more"),
        (Vocabulary(attributes=[Attribute(name="flying")]), {}, "both an adjective and a part"),
        ("missing.yaml", {}, "missing.yaml"),
    ],
)
def test_mistakes_are_explained(source, options, message):
    with pytest.raises(DatasetFactoryError, match=message):
        plan(source, **options)


def test_the_command_reads_a_vocabulary_file_or_a_dataset(tmp_path):
    (tmp_path / "words.yaml").write_text("adjectives: [red, blue, wet]\nparts: [cap, stem, gill]\n")
    found = json.loads(cli("plan", tmp_path / "words.yaml", "--budget", 7, "--json").stdout)
    assert (len(found["label"]), len(found["synthesize"]), found["minimum"]) == (7, 2, 6)
    printed = cli("plan", make_toy(tmp_path / "toy", per_class=3)).stdout
    assert all(name in printed for name in VOCABULARY.seen)

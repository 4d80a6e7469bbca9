from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import dataset_factory as df
from dataset_factory.annotators.noise import KINDS, corrupt
from dataset_factory.schemas.labels import Labels, Locations
from dataset_factory.schemas.vocabulary import Attribute, Vocabulary
from support import cli
from support.toy import make_toy

rates = st.floats(0, 1)
seeds = st.integers(0, 2**40)
kinds = st.sampled_from(list(KINDS))
COLOURS = ("red", "orange", "yellow", "green", "cyan", "blue", "striped", "spotted")
GRID = Vocabulary(
    attributes=[
        Attribute(name=str(i), adjective=COLOURS[i % 8], part=f"part {i // 8}") for i in range(24)
    ]
)


def labels_of(rows, width=24, seed=0, density=0.17):
    rng = np.random.default_rng(seed)
    attributes = (rng.random((rows, width)) < density).astype(np.int8)
    row, attribute = np.nonzero(attributes)
    return Labels(
        names=tuple(map(str, range(width))),
        ids=np.array([f"r{i}" for i in range(rows)], object),
        split=rng.choice(np.array(["train", "train", "test_seen", "test_unseen"], object), rows),
        label=np.zeros(rows, int),
        attributes=attributes,
        locations=Locations(row, attribute, rng.random((len(row), 2))),
    )


@given(rates, seeds)
def test_only_train_labels_move_and_their_locations_stay(rate, seed):
    clean = labels_of(40)
    noisy, positives, wrong = corrupt(clean, rate, seed)
    train = clean.split == "train"
    assert (noisy.attributes[~train] == clean.attributes[~train]).all()
    assert (noisy.locations.xy == clean.locations.xy).all()
    assert positives == clean.attributes[train].sum()
    assert wrong == (noisy.locations.attribute != clean.locations.attribute).sum()
    located = set(zip(noisy.locations.row, noisy.locations.attribute, strict=True))
    assert located == set(zip(*np.nonzero(noisy.attributes), strict=True))


def located(labels):
    at = labels.locations
    return set(zip(at.row, at.attribute, at.xy[:, 0], strict=True))


@given(rates, rates, seeds, kinds)
def test_what_is_wrong_stays_wrong_at_a_higher_rate(a, b, seed, kind):
    clean = labels_of(40)
    low, high = (located(corrupt(clean, r, seed, kind, GRID).labels) for r in sorted([a, b]))
    assert low - located(clean) <= high
    assert not (located(clean) - low) & high


@given(seeds, kinds)
def test_noise_follows_ids_not_positions(seed, kind):
    clean = labels_of(40)
    rows = np.random.default_rng(seed).permutation(40)[:25]
    whole, part = (corrupt(x, 0.5, seed, kind, GRID).labels for x in (clean, clean.take(rows)))
    assert (whole.attributes[rows] == part.attributes).all()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_hits_its_share_of_train_labels_and_locates_every_positive(kind):
    clean = labels_of(4000)
    noisy, positives, wrong = corrupt(clean, 0.3, 1, kind, GRID)
    train, change = clean.split == "train", noisy.attributes - clean.attributes
    assert wrong / positives == pytest.approx(0.3, abs=0.02)
    assert not change[~train].any()
    assert {label[:2] for label in located(noisy)} == set(map(tuple, np.argwhere(noisy.attributes)))
    assert (np.diff(noisy.locations.row) >= 0).all()
    assert (change.min(), change.max()) == {"missing": (-1, 0), "spurious": (0, 1)}.get(
        kind, (-1, 1)
    )
    more = len(noisy.locations.row) - len(clean.locations.row)
    assert more == {"missing": -wrong, "spurious": wrong}.get(kind, 0)


def test_a_similar_label_is_a_near_colour_or_the_same_adjective_elsewhere():
    clean = labels_of(4000)
    true, given = (x.locations.attribute for x in (clean, corrupt(clean, 1, 0, "similar", GRID)[0]))
    orange, striped = (given[(true == column) & (given != true)] for column in (1, 6))
    assert set(orange) == {0, 2, 9, 17}
    assert set(striped) == {7, 14, 22}
    assert np.mean(striped == 7) == pytest.approx(0.5, abs=0.08)
    with pytest.raises(df.DatasetFactoryError, match="share an adjective"):
        corrupt(clean, 0.1, kind="similar")


@given(seeds, kinds)
def test_a_one_of_group_keeps_exactly_one_value_or_becomes_unknown(seed, kind):
    clean, rng = labels_of(60), np.random.default_rng(seed)
    clean.attributes[:, :16] = np.eye(8)[rng.integers(8, size=(60, 2))].reshape(60, 16)
    clean = replace(clean, locations=Locations.empty())
    vocabulary = GRID.replace(one_of=[GRID.names[:8], GRID.names[8:16]])
    noisy = corrupt(clean, 0.6, seed, kind, vocabulary).labels.attributes[:, :16]
    assert (noisy != clean.attributes[:, :16]).any()
    assert set(noisy.reshape(-1, 8).sum(axis=1)) == ({1, -8} if kind == "missing" else {1})


@pytest.mark.parametrize("rate", [0, 0.1, 0.3, 1])
def test_the_rate_is_binomial_and_wrong_labels_are_uniform(rate):
    clean = labels_of(20_000)
    noisy, positives, wrong = corrupt(clean, rate, 3)
    assert abs(wrong - rate * positives) <= 4 * np.sqrt(positives * rate * (1 - rate))
    steps = (noisy.locations.attribute - clean.locations.attribute) % 24
    assert rate == 0 or chisquare(np.bincount(steps, minlength=24)[1:]).pvalue > 1e-3


def test_unknown_labels_never_become_absent():
    clean = labels_of(200)
    clean.attributes[:, 20:][clean.attributes[:, 20:] == 0] = -1
    noisy = corrupt(clean, 0.5).labels
    assert (noisy.attributes[clean.attributes == -1] != 0).all()


def test_a_variant_loads_and_shares_the_test_files(tmp_path, load):
    root = make_toy(tmp_path / "d")
    result = df.noise(root, 0.3)
    assert df.noise(root, 0.3) == result
    assert df.noise(root, 0.30, seed=1).config == "walr-0.3-seed-1"
    clean, noisy = load(root)["train"], load(root, "walr-0.3")["train"]
    moved = [
        a["attribute"] != b["attribute"]
        for ours, theirs in zip(clean["locations"], noisy["locations"], strict=True)
        for a, b in zip(ours, theirs, strict=True)
    ]
    assert result.realised_walr == pytest.approx(np.mean(moved))
    configs = df.Folder.open(root).manifest.configs
    for split in ("test_seen", "test_unseen"):
        assert configs["walr-0.3"].splits[split] == configs["default"].splits[split]
    assert df.validate(root).valid


@pytest.mark.parametrize("kind", ["similar", "missing", "spurious"])
def test_each_kind_validates_and_is_defined_on_the_card(tmp_path, kind):
    root = make_toy(tmp_path / "d", per_class=4)
    assert df.noise(root, 0.4, kind=kind).realised_walr > 0.2
    assert not df.validate(root).problems
    assert KINDS[kind] in (root / "README.md").read_text()


def test_the_recorded_command_remakes_the_config(tmp_path):
    first, second = (make_toy(tmp_path / name, per_class=4) for name in "ab")
    name = df.noise(first, 0.25, 2, "similar").config
    made = df.Folder.open(first).manifest.config(name)
    cli(*(second if word == "DIR" else word for word in made.provenance.command))
    assert df.Folder.open(second).manifest.config("walr-0.25-similar-seed-2") == made


@pytest.mark.parametrize("rate", [30, -0.1, float("nan")])
def test_a_rate_outside_the_range_is_refused(tmp_path, rate):
    with pytest.raises(df.DatasetFactoryError, match="from 0 to 1"):
        df.noise(tmp_path, rate)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import dataset_factory as df
from dataset_factory.annotators.noise import corrupt
from dataset_factory.schemas.labels import Labels, Locations
from support import cli
from support.toy import make_toy

rates = st.floats(0, 1)
seeds = st.integers(0, 2**40)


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


@given(rates, rates, seeds)
def test_what_is_wrong_stays_wrong_at_a_higher_rate(a, b, seed):
    clean = labels_of(40)
    low, high = (corrupt(clean, r, seed).labels.locations.attribute for r in sorted([a, b]))
    moved = low != clean.locations.attribute
    assert (high[moved] == low[moved]).all()


@given(seeds)
def test_noise_follows_ids_not_positions(seed):
    clean = labels_of(40)
    rows = np.random.default_rng(seed).permutation(40)[:25]
    whole, part = corrupt(clean, 0.5, seed).labels, corrupt(clean.take(rows), 0.5, seed).labels
    assert (whole.attributes[rows] == part.attributes).all()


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


@pytest.mark.parametrize("rate", ["30", "-0.1", "nan"])
def test_a_rate_outside_the_range_is_refused(tmp_path, rate):
    assert "from 0 to 1" in cli("noise", tmp_path, "--walr", rate, ok=False).stderr

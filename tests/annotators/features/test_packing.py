"""Packed cells: how much of them is kept, and that every way of reading them agrees."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dataset_factory.annotators.factored.salience import salience_of
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.cells import Cells
from dataset_factory.annotators.features.colour import colour_cells
from dataset_factory.annotators.registry import DEFAULT_BACKBONE

PACKING = Backbone(DEFAULT_BACKBONE).packing


def drawn(seed, photos=2, size=1.0):
    """Cells whose variance falls from one direction to the next about as a real photo's does."""
    rng = np.random.default_rng(seed)
    amounts = rng.normal(size=(photos, 256, 200)) / np.arange(2, 202)
    cells = amounts @ rng.normal(size=(photos, 200, 384)) + rng.normal(size=(photos, 1, 384))
    return (size * cells).reshape(photos, 16, 16, 384).astype(np.float16)


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from([0.05, 1, 200]))
def test_packing_keeps_the_mean_and_nearly_all_of_the_variance(seed, size):
    cells = drawn(seed, size=size)
    packed, exact = Cells.of(PACKING.pack(cells), PACKING), cells.reshape(2, 256, 384).astype(float)
    means = exact.mean(axis=1)
    assert np.square(packed.read().numpy() - exact).mean() < 0.06 * exact.var(axis=1).mean()
    for found in packed.means(), packed.read().mean(dim=1).numpy():
        assert found == pytest.approx(means, rel=1e-3, abs=1e-3 * size)


@pytest.mark.parametrize("value", [0, 3])
def test_a_blank_photo_comes_back_as_it_was(value):
    cells = np.full((1, 16, 16, 384), value, np.float16)
    assert Cells.of(PACKING.pack(cells), PACKING).read().numpy() == pytest.approx(value, abs=1e-3)


def test_a_photos_bytes_owe_nothing_to_the_others():
    cells = drawn(0, 3)
    assert PACKING.pack(cells)[1].tobytes() == PACKING.pack(cells[1:2]).tobytes()


def test_single_cells_and_salience_agree_with_the_whole():
    packed = Cells.of(PACKING.pack(drawn(1, 3)), PACKING).take(np.arange(70) % 3)
    rows, places = np.random.default_rng(0).integers([[70], [256]], size=(2, 500))
    whole, (amounts, directions) = packed.read(), packed.factors()
    assert (packed.grid, packed.channels) == ((16, 16), 384)
    torch.testing.assert_close(packed.at(rows, places), whole[rows, places])
    quick, plain = salience_of(amounts, (16, 16), directions), salience_of(whole, (16, 16))
    torch.testing.assert_close(quick, plain, rtol=0, atol=1e-3)


def test_a_photo_takes_under_25_kb_with_its_colours_and_its_embedding():
    colours = colour_cells(np.zeros((1, 224, 224, 3), np.uint8))
    assert PACKING.pack(drawn(0, 1)).nbytes + colours.nbytes + 2 * 768 < 24_500

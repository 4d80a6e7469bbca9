"""ZSLA's parts against plain restatements of the paper's definitions."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dataset_factory.annotators.baselines.cge import neighbours
from dataset_factory.annotators.bases import Bases
from dataset_factory.annotators.contract import silent
from dataset_factory.annotators.features.cells import Cells
from dataset_factory.annotators.zsla import detectors as detectors_module
from dataset_factory.annotators.zsla.detectors import CellNormalization, Detectors, PreparedCells
from dataset_factory.annotators.zsla.direct import unimodal_term
from dataset_factory.annotators.zsla.intersection import HEADS, Intersection, Pairs
from dataset_factory.annotators.zsla.layers import Dense
from dataset_factory.annotators.zsla.schedule import Schedule, keep_best
from dataset_factory.annotators.zsla.training import pool
from dataset_factory.schemas.labels import Labels, Locations
from support.toy import VOCABULARY

generators = st.integers(0, 10_000).map(lambda seed: torch.Generator().manual_seed(seed))
BASES = Bases.of(VOCABULARY)


@given(generators)
def test_a_logit_is_the_scaled_cosine(generator):
    raw = torch.rand(2, 1, 3, 8, generator=generator).half()
    weights = torch.randn(4, 8, generator=generator)
    found = Detectors.cosine(weights)(CellNormalization(unit=True)(Cells.of(raw.numpy())))
    cosine = torch.cosine_similarity(raw[:, 0, :, None].float(), weights.abs(), dim=-1)
    torch.testing.assert_close(found, 25 * (2 * cosine - 1), atol=1e-4, rtol=0)


def test_signed_cells_are_split_without_loss():
    cells = Cells.of(np.array([[[[3, -4]]]]))
    assert CellNormalization(unit=True, split=True)(cells).flatten().tolist() == pytest.approx(
        [0.6, 0, 0, 0.8]
    )


@given(generators)
def test_the_unimodal_term(generator):
    logits = torch.randn(2, 3, 4, 2, generator=generator)
    found = unimodal_term(logits.flatten(1, 2), (3, 4))
    for image, detector in product(range(2), range(2)):
        grid = logits[image, :, :, detector]
        top, left = np.unravel_index(grid.argmax().item(), grid.shape)
        expected = sum(
            grid[i, j].sigmoid().item() * ((i - top) ** 2 + (j - left) ** 2)
            for i, j in np.ndindex(3, 4)
        )
        assert found[image, detector].item() == pytest.approx(expected, rel=1e-5)


def test_pooling_takes_the_located_mean_the_mean_or_the_maximum():
    logits = torch.tensor([1.0, 2, 9]).repeat(3, 1).T[None]
    located = torch.zeros(1, 3, 3)
    located[0, :2, 0] = 1
    assert pool(logits, located, torch.tensor([False, False, True])).tolist() == [[1.5, 4, 9]]


def test_the_intersection_is_the_token_of_a_standard_transformer_block():
    generator, width = torch.Generator().manual_seed(0), 1024
    ours = Intersection(width, generator).eval().requires_grad_(False)
    block = torch.nn.TransformerEncoderLayer(
        width, HEADS, width, activation="gelu", batch_first=True, norm_first=True
    )
    block.eval().requires_grad_(False)
    ours.query.copy_(
        20 * (block.self_attn.in_proj_weight[:width] @ block.norm1(ours.token)[0]).view(HEADS, -1)
    )
    block.self_attn.in_proj_weight[:width] *= 20
    block.self_attn.in_proj_weight[width:] = ours.keys_and_values.weight
    block.self_attn.out_proj.load_state_dict(ours.attention_out.state_dict())
    block.linear1.load_state_dict(ours.mlp_in.state_dict())
    block.linear2.load_state_dict(ours.mlp_out.state_dict())
    seen, pairs = torch.rand(5, width, generator=generator), np.array([[0, 3], [4, 1]])
    sequences = torch.cat([ours.token.expand(2, 1, width), seen[torch.tensor(pairs)]], dim=1)
    expected = torch.nn.functional.normalize(block(sequences)[:, 0].abs())
    torch.testing.assert_close(ours(seen, pairs), expected, atol=1e-5, rtol=0)
    torch.testing.assert_close(ours(seen, pairs[:, ::-1]), expected, atol=1e-5, rtol=0)


@given(generators)
def test_dense_layers_have_the_gradients_of_linear_ones(generator):
    ours, theirs = Dense(3, 3, generator), torch.nn.Linear(3, 3)
    theirs.load_state_dict(ours.state_dict())
    for _ in range(2):
        values = torch.randn(4, 3, generator=generator)
        for layer in (ours, theirs):
            layer.zero_grad()
            layer(layer(values).tanh()).square().sum().backward()
        torch.testing.assert_close(ours.weight.grad, theirs.weight.grad)
        torch.testing.assert_close(ours.bias.grad, theirs.bias.grad)


@given(st.integers(0, 1000))
def test_a_pair_shares_its_base_and_nothing_else(seed):
    for base, pair in enumerate(Pairs(BASES, np.random.default_rng(seed)).sample()):
        first, second = BASES.pairs[BASES.seen[pair]]
        assert set(first) & set(second) == {base}


def test_a_base_is_present_absent_or_unknown_by_its_attributes():
    assert VOCABULARY.seen[:2] == ("red square", "red disc")
    values = np.zeros((3, 6), np.int8)
    values[:, :2] = [[1, -1], [0, -1], [0, 0]]
    at = Locations(np.array([0]), np.array([0]), np.array([[0.2, 0.4]]))
    rows = np.arange(3)
    found = BASES.labels(Labels(VOCABULARY.seen, rows, rows, rows, values, at))
    assert found.select(["red", "square"]).attributes.tolist() == [[1, 1], [-1, 0], [0, 0]]
    assert [found.names[i] for i in found.locations.attribute] == ["red", "square"]


def test_a_compound_is_linked_to_its_bases_and_itself():
    graph = neighbours(BASES)
    assert graph[len(BASES) + 1].nonzero().flatten().tolist() == [0, 4, len(BASES) + 1]
    torch.testing.assert_close(graph.sum(dim=1), torch.ones(len(graph)))


def test_cells_beyond_the_memory_limit_read_the_same(monkeypatch):
    cells = Cells.of(np.random.default_rng(0).random((70, 2, 2, 5)))
    resident = PreparedCells(cells, CellNormalization(unit=True), torch.bfloat16)
    monkeypatch.setattr(detectors_module, "RESIDENT_BYTES", 0)
    streamed = PreparedCells(cells, CellNormalization(unit=True), torch.bfloat16)
    for rows in [*streamed.batches(), np.array([69, 3, 3])]:
        assert torch.equal(streamed[rows], resident[rows])


@pytest.mark.parametrize(("patience", "kept", "ran"), [(2, 4, 8), (None, 11, 11)])
def test_training_keeps_the_best_round_and_stops_when_stale(patience, kept, ran):
    steps, scores = [], {2: 0.5, 4: 0.7, 6: 0.6, 8: 0.65, 10: 0.8, 11: 0.9}
    outcome = keep_best(
        lambda: steps.append(1), steps.__len__, scores.get, Schedule(11, 2, patience), silent, ""
    )
    assert outcome == (kept, kept, ran)

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.special import softmax
from timm.layers import Mlp
from torch import nn

from dataset_factory import DatasetFactoryError
from dataset_factory.annotators.features import int8_blocks, int8_products, network, pretrained
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.devices import has_int8
from dataset_factory.annotators.features.int8 import Linear, Rows, quantize_linear_layers
from dataset_factory.annotators.features.text_model import TextModel
from dataset_factory.annotators.fitted import FittedAnnotator
from dataset_factory.annotators.registry import DEFAULT_BACKBONE, DEFAULT_TEXT_MODEL
from dataset_factory.labelling.saved_models import saved_extractors
from support.annotating import BACKBONE, image_files

on_x86 = pytest.mark.skipif(not has_int8("cpu"), reason="int8 needs an x86 CPU with AVX2")


@pytest.fixture(scope="module")
def pixels(cached_toy):
    files = list(image_files(cached_toy).values())[::9][:3]
    return np.stack([Image.open(io.BytesIO(file)).resize((224, 224)) for file in files])


def drawn(model, seed):
    generator = torch.Generator().manual_seed(seed)
    for values in model.requires_grad_(False).parameters():
        values.normal_(0, values.shape[-1] ** -0.5, generator=generator)
    return model, lambda *shape: torch.randn(shape, generator=generator)


def row_errors(model, values):
    expected = model(values)
    quantize_linear_layers(model)
    return (model(values) - expected).norm(dim=-1) / expected.norm(dim=-1).clamp(min=1e-9)


@on_x86
@given(st.integers(0, 999), st.integers(2, 400), st.booleans())
def test_a_linear_layer_is_right_for_rows_of_any_size(seed, width, bias):
    model, normal = drawn(nn.Sequential(nn.Linear(width, 64, bias)), seed)
    sizes = torch.tensor([0, 1e-6, 1, 1e5])[:, None, None]
    assert row_errors(model, normal(4, 3, width) * sizes).max() < 0.04


@on_x86
@given(st.integers(0, 999))
def test_a_huge_channel_that_counts_for_little_doesnt_erase_the_others(seed):
    """Plain rounding would have a step of 2.4 here, for values of about 1."""
    model, normal = drawn(nn.Sequential(nn.Linear(384, 64)), seed)
    values = normal(8, 384)
    values[:, seed % 384] = 300
    model[0].weight[:, seed % 384] /= 300
    assert row_errors(model, values).max() < 0.04


@on_x86
@given(st.integers(0, 999), st.integers(0, 13), st.integers(1, 5), st.integers(1, 5))
def test_our_product_of_integers_is_exact(seed, rows, blocks, panels):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-66, 67, (rows, 32 * blocks))
    weights = rng.integers(-30, 31, (16 * panels, 32 * blocks))
    steps = 2.0 ** rng.integers(-3, 3, len(weights))
    product = int8_products.Product(torch.tensor(weights).char(), torch.tensor(steps).float(), 128)
    assert (product(torch.tensor(codes + 128).byte()).numpy() == codes @ weights.T * steps).all()


@on_x86
@pytest.mark.parametrize("sets", [{"+avx2"}, {"+avx2", "+avxvnni"}], ids=["ours", "oneDNN"])
@pytest.mark.parametrize("width", [32, 256, 384])
def test_no_sum_overflows_where_a_row_is_parallel_to_the_weights(sets, width, monkeypatch):
    """One channel alone is spread to codes that are all as large as can be."""
    monkeypatch.setattr(int8_products, "_instruction_sets", lambda: sets)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    weights = torch.eye(width) + 0.01 * torch.randn(width, width, generator=torch.Generator())
    layer = Linear(weights, None, fastest=True)
    assert isinstance(layer._on_one_thread, int8_products.Product) == (len(sets) == 1)
    torch.testing.assert_close(found := layer(weights), weights @ weights.T, atol=0.05, rtol=0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert torch.equal(layer(weights), found)


@on_x86
def test_the_layers_that_format_2_used_round_alike_on_every_cpu(monkeypatch):
    def result(sets):
        monkeypatch.setattr(int8_products, "_instruction_sets", lambda: sets)
        model, normal = drawn(nn.Sequential(nn.Linear(256, 32)), 0)
        quantize_linear_layers(model)
        return model(torch.eye(256) + 0.01 * normal(256, 256))

    assert torch.equal(result({"+avx2"}), result({"+avx2", "+avxvnni"}))


@on_x86
@pytest.mark.parametrize("options", [{}, {"norm_layer": nn.LayerNorm}, {"act_layer": nn.SiLU}])
@pytest.mark.parametrize("size", [0.3, 3, 300])
def test_an_mlp_keeps_its_activation(options, size):
    model, normal = drawn(Mlp(64, 256, **options).eval(), 0)
    assert row_errors(model, size * normal(20, 64)).max() < 0.05


@on_x86
@pytest.mark.parametrize(
    ("kind", "name"), [(Backbone, DEFAULT_BACKBONE), (TextModel, DEFAULT_TEXT_MODEL)]
)
def test_features_are_close_to_float32s(kind, name, pixels):
    def features(precision):
        found = kind(name, device="cpu", precision=precision).load()(pixels)
        return torch.from_numpy(found).float().flatten(1)

    exact = features("float32")
    for precision in ("int8", "auto") if kind is Backbone else ("auto",):
        assert torch.cosine_similarity(features(precision), exact).min() > 0.99


@on_x86
@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([0.1, 1, 2]))
def test_attention_is_right_in_both_number_formats(seed, tokens, size):
    rng = np.random.default_rng(seed)
    sums, steps, bias = (rng.normal(size=s) for s in ((2 * tokens, 72), (2 * tokens, 1), 72))
    steps = size * steps.clip(-1, 1)
    queries, keys, values = (
        (sums * steps + bias).reshape(2, tokens, 3, 3, 8).transpose(2, 0, 3, 1, 4)
    )
    weights = softmax(queries @ keys.swapaxes(2, 3) / 8**0.5, axis=3)
    expected = (weights @ values).swapaxes(1, 2).reshape(2, tokens, 24)
    for attend, tolerance in (int8_blocks._attend, 1e-5), (int8_blocks._attend_in_bfloat16, 0.02):
        found = attend(Rows(*(torch.tensor(x).float() for x in (sums, steps, bias))), 2, 3)
        assert np.linalg.norm(found.numpy() - expected) < tolerance * np.linalg.norm(expected)


@on_x86
def test_a_token_owes_nothing_to_the_others_in_its_batch():
    model, normal = drawn(nn.Sequential(nn.Linear(96, 32)), 0)
    quantize_linear_layers(model)
    values = normal(2, 96) * torch.tensor([[1], [1000]])
    torch.testing.assert_close(model(values)[:1], model(values[:1]), rtol=0, atol=1e-6)


@on_x86
def test_batches_keep_their_order_and_pytorch_its_threads():
    before, inputs = torch.get_num_threads(), np.arange(37.0)
    torch.set_num_threads(3)
    try:
        found = network.Runtime("cpu", "int8").in_batches(lambda batch: 2 * batch, inputs)
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)
    assert found.tolist() == (2 * inputs).tolist()


def test_auto_takes_int8_only_where_it_was_measured(monkeypatch):
    monkeypatch.setattr(pretrained, "has_int8", lambda device: True)
    monkeypatch.setattr(pretrained, "fast_precision", lambda device: "float32")
    assert Backbone(DEFAULT_BACKBONE).dtype == TextModel(DEFAULT_TEXT_MODEL).dtype == "int8"
    others = [
        Backbone(BACKBONE),
        Backbone(DEFAULT_BACKBONE, precision="float"),
        Backbone(DEFAULT_BACKBONE, digest="of other weights"),
    ]
    assert {(model.dtype, model.packing) for model in others} == {("float32", None)}
    monkeypatch.setattr(pretrained, "fast_precision", lambda device: "bfloat16")
    assert Backbone(DEFAULT_BACKBONE).dtype == "int8"
    assert Backbone(DEFAULT_BACKBONE, shortcuts=False).dtype == "bfloat16"


def test_an_annotator_of_format_2_takes_no_shortcuts(request):
    fitted = FittedAnnotator.load(
        request.config.rootpath / "tests/fixtures/format-2/factored.safetensors"
    )
    models = {"backbone": DEFAULT_BACKBONE, "text_model": DEFAULT_TEXT_MODEL, "precision": "auto"}
    fitted.spec = fitted.spec.replace(**models, weights_sha256=None)
    old = saved_extractors(fitted, None, None, "cpu")
    assert not (old["backbone"].packing or old["embedding"].shortcuts)
    fitted.spec = fitted.spec.replace(shortcuts=True)
    new = saved_extractors(fitted, None, None, "cpu")
    assert new["backbone"].packing
    assert {new[name].key == old[name].key for name in ("backbone", "embedding")} == {False}


def test_int8_is_refused_where_it_cant_run(monkeypatch):
    monkeypatch.setattr(network, "has_int8", lambda device: False)
    with pytest.raises(DatasetFactoryError, match="only on an x86 CPU"):
        Backbone(BACKBONE, precision="int8").load()


def test_an_annotator_of_format_1_keeps_its_floats(request, tmp_path):
    released = request.config.rootpath / "tests/fixtures/format-1/zsla.safetensors"
    with safe_open(released, "numpy") as file:
        ((key, header),) = file.metadata().items()
    recipe = {**json.loads(header), "backbone": DEFAULT_BACKBONE, "precision": "auto"}
    save_file(load_file(released), tmp_path / "a.safetensors", {key: json.dumps(recipe)})
    assert FittedAnnotator.load(tmp_path / "a.safetensors").spec.precision == "float"

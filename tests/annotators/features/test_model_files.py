"""Where the pretrained models' files come from: the Hub's cache, shards and local folders."""

import json
import shutil
import socket
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.text_model import TextModel
from support.annotating import tiny_text_model

PIXELS = np.random.default_rng(0).integers(0, 256, (1, 224, 224, 3), np.uint8)


def save_backbone(folder, shards=1):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = timm.create_model("resnet10t")
    folder.mkdir()
    timm.models._hub.save_config_for_hf(model, folder / "config.json")
    state = model.state_dict()
    names = ["model.safetensors"] if shards == 1 else [f"{i}.safetensors" for i in range(shards)]
    homes = {key: names[i % shards] for i, key in enumerate(state)}
    for name in names:
        save_file({k: v for k, v in state.items() if homes[k] == name}, folder / name)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    return folder


@pytest.fixture
def cache_as(tmp_path, monkeypatch):
    """Puts a folder into an empty Hub cache. Any use of the network then fails the test."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: pytest.fail("it asked the Hub"))
    monkeypatch.setattr("httpx2.Client.send", lambda *a, **k: pytest.fail("it asked the Hub"))

    def cache(folder, hub_id):
        home = tmp_path / "hub" / f"models--{hub_id.replace('/', '--')}"
        shutil.copytree(folder, home / "snapshots" / ("a" * 40))
        (home / "refs").mkdir()
        (home / "refs" / "main").write_text("a" * 40)
        return hub_id

    return cache


def test_a_cached_text_model_loads_without_the_hub(cache_as, tiny_siglip):
    cached, local = TextModel(cache_as(tiny_siglip, "a/siglip")), TextModel.find(str(tiny_siglip))
    np.testing.assert_array_equal(cached.load_text()(["red disc"]), local.load_text()(["red disc"]))


def test_a_cached_backbone_loads_without_the_hub(cache_as, tmp_path):
    folder = save_backbone(tmp_path / "net")
    expected = Backbone.find(str(folder)).load()(PIXELS)
    np.testing.assert_array_equal(Backbone(cache_as(folder, "a/net")).load()(PIXELS), expected)


def test_sharded_weights_give_the_same_features(cache_as, tiny_siglip, tmp_path):
    text = tiny_text_model(tmp_path / "text", max_shard_size="100KB")
    assert not (text / "model.safetensors").exists()
    nets = save_backbone(tmp_path / "whole"), save_backbone(tmp_path / "net", shards=2)
    for kind, (whole, sharded) in {TextModel: (tiny_siglip, text), Backbone: nets}.items():
        expected = kind.find(str(whole)).load()(PIXELS)
        for name in str(sharded), cache_as(sharded, f"a/{sharded.name}"):
            np.testing.assert_array_equal(kind.find(name).load()(PIXELS), expected)
    before = Backbone.find(str(nets[1])).key
    save_file({"other": torch.ones(1)}, nets[1] / "1.safetensors")
    assert Backbone.find(str(nets[1])).key != before


def test_a_text_model_asks_for_images_of_its_own_size(tmp_path):
    model = TextModel.find(str(tiny_text_model(tmp_path, side=384)))
    old = replace(model, enlarged=True)
    assert (model.side, old.side) == (384, 224)
    assert model.key != old.key
    assert old.load()(PIXELS).shape == model.load()(np.zeros((1, 384, 384, 3), np.uint8)).shape


def test_the_first_siglips_tokenizer_works_with_what_we_install(tiny_siglip, tmp_path):
    import sentencepiece
    from transformers import SiglipTokenizer

    folder = shutil.copytree(tiny_siglip, tmp_path / "m", ignore=shutil.ignore_patterns("token*"))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["red", "deer"]),
        model_prefix=str(tmp_path / "words"),
        model_type="char",
        minloglevel=2,
    )
    SiglipTokenizer(str(tmp_path / "words.model")).save_pretrained(folder)
    red, deer = TextModel.find(str(folder)).load_text()(["red", "deer"])
    assert not np.array_equal(red, deer)

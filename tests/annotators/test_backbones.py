import io
import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import save_file

from dataset_factory import DatasetFactoryError
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.devices import choose_device
from support import cli
from support.annotating import BACKBONE, image_files

DINO = "vit_small_patch14_dinov2.lvd142m"


@pytest.fixture(scope="module")
def pixels(cached_toy):
    files = list(image_files(cached_toy).values())[:2]
    return np.stack([Image.open(io.BytesIO(file)).resize((224, 224)) for file in files])


@pytest.fixture(scope="module")
def weights():
    return hf_hub_download(f"timm/{BACKBONE}", "model.safetensors")


@pytest.mark.parametrize(("name", "size"), [(BACKBONE, None), (DINO, 224)])
def test_cells_are_timms_own_last_map(name, size, pixels):
    model = timm.create_model(name, pretrained=True, img_size=size).eval()
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    images = ((torch.from_numpy(pixels) / 255 - mean) / std).permute(0, 3, 1, 2)
    with torch.no_grad():
        (last,) = model.forward_intermediates(images, indices=1, norm=True, intermediates_only=True)
    expected = last.permute(0, 2, 3, 1)
    exact = torch.from_numpy(Backbone(name, device="cpu", precision="float32").load()(pixels))
    torch.testing.assert_close(exact.float(), expected, atol=2e-3, rtol=2e-3)
    fast = torch.from_numpy(Backbone(name).load()(pixels)).float()
    assert torch.cosine_similarity(fast.flatten(1), expected.flatten(1)).min() > 0.98


def test_local_weights_give_the_hubs_features(weights, pixels, tmp_path):
    expected = Backbone(BACKBONE).load()(pixels)
    named = shutil.copy(weights, tmp_path / f"{BACKBONE}.safetensors")
    plain = shutil.copy(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "resnet18"}))
    for arguments in [(str(named),), (str(tmp_path),), ("resnet18", plain)]:
        np.testing.assert_array_equal(Backbone.find(*arguments).load()(pixels), expected)


def test_the_cache_key_follows_name_weights_and_precision(tmp_path):
    file, plain = tmp_path / "w.safetensors", Backbone.find(BACKBONE)
    keys = [plain.key, replace(plain, precision="float32").key, Backbone.find("resnet18").key]
    for value in (0.0, 1.0):
        save_file({"w": torch.tensor(value)}, file)
        keys.append(Backbone.find(BACKBONE, file).key)
    assert len(set(keys)) == 5
    assert Backbone.find(f"hf-hub:timm/{BACKBONE}", device="cpu").key == plain.key


def test_unusable_backbones_are_named(weights, tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(b"\x10" * 40)
    (tmp_path / "resnet18.pth").write_bytes(b"")
    shutil.copy(weights, tmp_path / "model.safetensors")
    for arguments, cause in [
        (("resnet81",), "no backbone 'resnet81'"),
        (("resnet18.nonsense",), "no backbone"),
        (("resnet34", weights), "can't be loaded as the backbone resnet34"),
        (("resnet18", tmp_path / "cut.safetensors"), "can't be loaded"),
        ((str(tmp_path / "resnet18.pth"),), "not a .safetensors file"),
        ((str(tmp_path / "gone.safetensors"),), "does not exist"),
        ((str(tmp_path),), "says which model"),
    ]:
        with pytest.raises(DatasetFactoryError, match=cause):
            Backbone.find(*arguments).load()


def test_the_papers_backbone_is_never_replaced_silently(own_toy, tmp_path):
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    done = cli("annotate", own_toy, "--method", "zsla", ok=False, env=offline)
    assert "resnet101.tv_in1k can't be fetched" in done.stderr
    assert "--backbone" in done.stderr


@pytest.mark.parametrize("name", ["cuda:99", "gpu", ""])
def test_a_device_is_used_or_refused(name):
    assert choose_device("cpu").type == "cpu"
    with pytest.raises(DatasetFactoryError, match="--device"):
        choose_device(name)

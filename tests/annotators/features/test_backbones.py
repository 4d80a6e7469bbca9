import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import save_file
from transformers import SiglipModel

from dataset_factory import DatasetFactoryError, Folder, annotate
from dataset_factory.annotators.features import fusing
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.annotators.features.devices import choose_device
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


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_packed_linear_layers_compute_the_same(dtype, pixels, tiny_siglip):
    if dtype == torch.bfloat16 and not fusing.onednn_is_faster(torch.device("cpu"), dtype):
        pytest.skip("oneDNN has no bfloat16 on this CPU")
    if not torch.backends.mkldnn.is_available():
        pytest.skip("PyTorch was built without oneDNN")
    images = (torch.from_numpy(pixels) / 255).permute(0, 3, 1, 2).to(dtype)
    vit = timm.create_model("vit_tiny_patch16_224", depth=2, num_classes=0).eval().to(dtype)
    siglip = SiglipModel.from_pretrained(tiny_siglip, use_kernels=False).vision_model.to(dtype)
    for model, run in (vit, vit), (siglip, lambda x: siglip(pixel_values=x).pooler_output):
        with torch.inference_mode():
            expected = run(images)
            fusing.pack_linear_layers(model, rows=64)
            limit = 1e-4 if dtype == torch.float32 else 0.1
            torch.testing.assert_close(run(images), expected, atol=limit, rtol=limit)
        assert not [m for m in model.modules() if "GELU" in type(m).__name__]


def test_the_cache_key_follows_name_weights_and_the_precision_in_use(tmp_path):
    file, plain = tmp_path / "w.safetensors", Backbone.find(BACKBONE)
    keys = [replace(plain, precision=name).key for name in ("float32", "bfloat16")]
    assert plain.key == replace(plain, precision=plain.dtype).key
    keys.append(Backbone.find("resnet18").key)
    for value in (0.0, 1.0):
        save_file({"w": torch.tensor(value)}, file)
        keys.append(Backbone.find(BACKBONE, file).key)
    assert len(set(keys)) == 5
    assert Backbone.find(f"hf-hub:timm/{BACKBONE}").key == plain.key


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("levit_128s", (4, 4, 384)),
        ("repvit_m0_9", (7, 7, 384)),
        ("convformer_s18", (7, 7, 512)),
        ("pit_ti_224", (7, 7, 256)),
        ("coat_tiny", (7, 7, 152)),
        ("crossvit_9_240", "backbone crossvit_9_240"),
        ("halonet26t", "halonet26t fails on images of 224"),
    ],
)
def test_a_timm_model_works_or_is_refused_by_name(name, expected, pixels, tmp_path, monkeypatch):
    # CrossViT gives two maps. Only newer releases of timm offer a way to take one of them.
    monkeypatch.delattr("timm.models.crossvit.CrossVit.forward_intermediates", raising=False)
    state = timm.create_model(name).state_dict()
    save_file(
        {k: v.contiguous().clone() for k, v in state.items()}, file := tmp_path / "w.safetensors"
    )
    backbone = Backbone.find(name, file, precision="float32")
    if isinstance(expected, str):
        with pytest.raises(DatasetFactoryError, match=expected):
            backbone.load()(pixels[:1])
    else:
        assert backbone.load()(pixels[:1]).shape == (1, *expected)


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


def test_a_model_that_cant_be_fetched_is_never_replaced(own_toy, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(
        DatasetFactoryError, match=r"resnet101.tv_in1k can't be fetched.*`backbone`"
    ):
        annotate(own_toy, "zsla")
    with pytest.raises(DatasetFactoryError, match=r"siglip2.* can't be fetched.*`text_model`"):
        annotate(own_toy, "zero-shot")
    assert list(Folder.open(own_toy).manifest.configs) == ["default"]


def test_ray_workers_are_given_no_device_that_they_didnt_ask_for():
    placed = Backbone(BACKBONE).on_cluster()
    assert (placed.device, placed.precision) == ("cpu", Backbone(BACKBONE, device="cpu").dtype)
    with pytest.raises(DatasetFactoryError, match="Ray hands out the GPUs"):
        Backbone(BACKBONE, device="cuda:1").on_cluster()


@pytest.mark.parametrize("name", ["cuda:99", "gpu", ""])
def test_a_device_is_used_or_refused(name):
    assert choose_device("cpu").type == "cpu"
    with pytest.raises(DatasetFactoryError, match="`device`"):
        choose_device(name)

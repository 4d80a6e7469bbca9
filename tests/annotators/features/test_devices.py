import numpy as np
import pytest
import torch

import dataset_factory as api
from dataset_factory import DatasetFactoryError
from dataset_factory.annotators.features import devices
from dataset_factory.annotators.features.network import Network, Runtime
from support.annotating import BRIEFLY


def forget_devices():
    for function in vars(devices).values():
        getattr(function, "cache_clear", lambda: None)()


@pytest.fixture
def listed_gpu(monkeypatch):
    """The driver lists a card that PyTorch can't start, as when the driver is too old."""
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        pytest.skip("this machine has a GPU that works")
    monkeypatch.setattr(devices, "_GPU_DRIVERS", (__file__,))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    forget_devices()
    yield
    forget_devices()


def test_auto_takes_the_cpu_and_says_why_once(listed_gpu, own_toy, caplog):
    api.annotate(own_toy, "zsla", **BRIEFLY)
    assert devices.choose_device().type == "cpu"
    assert caplog.text.count("Running on the CPU, since PyTorch can't use cuda:0: ") == 1


def test_auto_says_why_pytorch_lists_no_gpu(listed_gpu, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.version, "cuda", None)
    assert devices.choose_device().type == "cpu"
    assert "was built without CUDA" in caplog.text


def test_a_named_gpu_that_doesnt_work_is_refused(listed_gpu):
    with pytest.raises(DatasetFactoryError, match=r"can't use cuda:0: .*`device=\"cpu\"`"):
        devices.choose_device("cuda")


class Hungry(torch.nn.Module):
    """A backbone that runs out of memory on more than `most` images."""

    pretrained_cfg = {"mean": (0, 0, 0), "std": (1, 1, 1)}

    def __init__(self, most):
        super().__init__()
        self.most = most

    def forward_features(self, images):
        if len(images) > self.most:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return images


def test_batches_shrink_to_fit_the_memory_and_a_full_gpu_is_named():
    pixels = np.random.default_rng(0).integers(0, 256, (7, 4, 4, 3), np.uint8)
    found = Network("hungry", Hungry(3), Runtime("cpu", "float32"))(pixels)
    np.testing.assert_allclose(found, pixels / 255, atol=1e-3)
    with pytest.raises(DatasetFactoryError, match="is out of memory") as refusal:
        Network("hungry", Hungry(0), Runtime("cpu", "float32"))(pixels)
    assert "backbone" not in str(refusal.value)

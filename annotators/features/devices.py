"""Where a network runs, and in which number format.

PyTorch is imported only where it must be asked, so that cached features are read without it.
"""

import re
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...schemas.errors import DatasetFactoryError

if TYPE_CHECKING:
    import torch

#: On Linux, a GPU comes with one of these: NVIDIA's, AMD's, and that of WSL.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def choose_device(name: str = "auto") -> "torch.device":
    """The device of this name, which is used or refused. `auto` takes CUDA, MPS or the CPU."""
    import torch

    present = [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in present:
        known = re.fullmatch(r"mps|cuda:\d+", wanted)
        raise DatasetFactoryError(
            f"{'PyTorch finds no' if known else 'Unknown'} device {name!r}. "
            f"Give `device` one of: auto, {', '.join(present)}."
        )
    return torch.device(wanted)


def check_device(name: str) -> str:
    """Refuse a device that isn't there, before any work."""
    if name not in ("auto", "cpu"):
        choose_device(name)
    return name


def on_cpu(name: str) -> bool:
    """Whether the device of this name is the CPU."""
    return _surely_cpu(name) or choose_device(name).type == "cpu"


def _surely_cpu(name: str) -> bool:
    no_gpu = sys.platform == "linux" and not any(Path(file).exists() for file in _GPU_DRIVERS)
    return name == "cpu" or (name == "auto" and no_gpu)


def cluster_device(name: str) -> str:
    """The device of a Ray worker. It has a GPU only if it asks for one, and Ray chooses which."""
    if name not in ("auto", "cpu", "cuda"):
        raise DatasetFactoryError(
            f'With `ray`, give `device="cpu"` or `device="cuda"`, not {name!r}: Ray hands out the '
            "GPUs. Set CUDA_VISIBLE_DEVICES on a node to keep it from some."
        )
    return "cpu" if name == "auto" else name


@cache
def fast_precision(device: str) -> str:
    """bfloat16 where the device of this name has instructions for it, else float32."""
    if _surely_cpu(device):
        return "bfloat16" if _cpu_has_bfloat16() else "float32"
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        return "float32"  # The GPUs are a cluster's, and may be of any age.
    found = choose_device(device)
    if found.type == "cuda":
        return "bfloat16" if torch.cuda.get_device_capability(found)[0] >= 8 else "float32"
    return fast_precision("cpu") if found.type == "cpu" else "float32"


def fast_dtype() -> "torch.dtype":
    """The CPU's `fast_precision`, as PyTorch's type."""
    import torch

    return getattr(torch, fast_precision("cpu"))


@cache
def has_int8(device: str) -> bool:
    """Whether the device of this name is an x86 CPU with AVX2."""
    if not on_cpu(device):
        return False
    if sys.platform == "linux":
        return "avx2" in _cpu_flags()
    import torch

    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _cpu_flags() -> list[str]:
    return Path("/proc/cpuinfo").read_text().split()


def _cpu_has_bfloat16() -> bool:
    """oneDNN also accepts bfloat16 on CPUs where it has to emulate it, which is slower."""
    if sys.platform == "linux":
        return "avx512_bf16" in _cpu_flags()
    import torch

    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return torch.backends.mkldnn.is_available() and probe is not None and probe()

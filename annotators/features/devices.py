"""Where a network runs, and in which number format.

PyTorch is imported only where it must be asked, so that cached features are read without it.
"""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...parallel.progress import note
from ...schemas.errors import DatasetFactoryError, first_line

if TYPE_CHECKING:
    import torch

#: On Linux, a GPU comes with one of these: NVIDIA's, AMD's, and that of WSL.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
#: `auto` passes over a GPU with less free memory than this. The default models need about 1 GB.
_LEAST_FREE_BYTES = 2**30


def choose_device(name: str = "auto") -> "torch.device":
    """The device of this name, or an error that says why PyTorch can't use it.

    `auto` takes the first GPU that works, and else the CPU.
    """
    import torch

    if name in ("auto", "cpu"):
        return torch.device(_best_device() if name == "auto" else name)
    present, wanted = _gpus(), "cuda:0" if name == "cuda" else name
    if wanted not in present:
        known = re.fullmatch(r"mps|cuda:\d+", wanted)
        raise DatasetFactoryError(
            f"{'PyTorch finds no' if known else 'Unknown'} device {name!r}. "
            f"Give `device` one of: {', '.join(['auto', *present, 'cpu'])}."
        )
    if problem := _why_unusable(wanted):
        raise DatasetFactoryError(
            f'PyTorch can\'t use {wanted}: {problem}. Give `device="cpu"` to run without it.'
        )
    return torch.device(wanted)


@contextmanager
def enough_memory(device: "torch.device") -> Iterator[None]:
    """Turn PyTorch's error about a full GPU into advice."""
    import torch

    try:
        yield
    except torch.OutOfMemoryError as error:
        raise DatasetFactoryError(
            f"The GPU {device} is out of memory. Wait for the other programs on it to finish, or "
            'give `device` another GPU, or `device="cpu"`.'
        ) from error


def _gpus() -> list[str]:
    """The GPUs that the driver lists. PyTorch may still be unable to use them."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        cards = [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    return [*cards, "mps"] if torch.backends.mps.is_available() else cards


@cache
def _best_device() -> str:
    import torch

    problems = []
    for gpu in _gpus():
        if not (problem := _why_unusable(gpu) or _why_too_full(gpu)):
            return gpu
        problems.append(f"{gpu}: {problem}")
    if problems:
        note(f"Running on the CPU, since PyTorch can't use {'; '.join(problems)}.")
    elif Path(_GPU_DRIVERS[0]).exists():
        why = "finds no GPU that it may use" if torch.version.cuda else "was built without CUDA"
        note(f"Running on the CPU, since this PyTorch ({torch.__version__}) {why}.")
    return "cpu"


@cache
def _why_unusable(gpu: str) -> str | None:
    """Only a calculation shows that the driver is too old, or that the build lacks this card."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(2, device=gpu) + 1).sum().item()
    except Exception as error:  # What CUDA's start raises has no common base class.
        return first_line(error)
    return None


def _why_too_full(gpu: str) -> str | None:
    import torch

    free = _LEAST_FREE_BYTES if gpu == "mps" else torch.cuda.mem_get_info(gpu)[0]
    return f"only {free // 10**6} MB of its memory are free" if free < _LEAST_FREE_BYTES else None


def check_device(name: str) -> str:
    """Refuse a device that isn't there, before any work."""
    if name not in ("auto", "cpu"):
        choose_device(name)
    return name


def on_cpu(name: str) -> bool:
    """Whether the device of this name is the CPU."""
    return _surely_cpu(name) or (name == "auto" and _best_device() == "cpu")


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

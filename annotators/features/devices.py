"""Where a backbone runs, and in which number format."""

import re

import torch

from ...schemas.errors import DatasetFactoryError


def choose_device(name: str = "auto") -> torch.device:
    """The device of this name, which is used or refused. `auto` takes CUDA, MPS or the CPU."""
    present = [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in present:
        known = re.fullmatch(r"mps|cuda:\d+", wanted)
        raise DatasetFactoryError(
            f"{'PyTorch finds no' if known else 'Unknown'} device {name!r}. "
            f"Give --device one of: auto, {', '.join(present)}."
        )
    return torch.device(wanted)


def fast_dtype(device: torch.device | None = None) -> torch.dtype:
    """bfloat16 where the device (by default the CPU) has instructions for it, else float32."""
    if device is None or device.type == "cpu":
        native = torch.backends.mkldnn.is_available() and _cpu_has_bfloat16()
    else:
        native = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.bfloat16 if native else torch.float32


def _cpu_has_bfloat16() -> bool:
    """oneDNN also accepts bfloat16 on CPUs where it has to emulate it, which is slower."""
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return probe is not None and probe()

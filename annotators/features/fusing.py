"""Rearranging a loaded network for inference. It computes the same, from the same definition."""

from functools import partial
from itertools import pairwise

import torch
from torch import nn

#: The MLPs whose activation directly follows `fc1`, and that activation's name.
_MLPS = {
    "timm.layers.mlp.Mlp": "act",
    "transformers.models.siglip.modeling_siglip.SiglipMLP": "activation_fn",
}


def fold_batch_norms(resnet: nn.Module) -> None:
    """Merge each of a ResNet's batch norms into the convolution that feeds it."""
    from torch.nn.utils.fusion import fuse_conv_bn_eval

    for block in list(resnet.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(block.named_children())):
            if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(block, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(block, norm_name, nn.Identity())


def onednn_is_faster(device: torch.device, dtype: torch.dtype) -> bool:
    """PyTorch's linear layers run MKL in float32, which uses AVX-512 only on Intel's CPUs, and
    in bfloat16 they rearrange their weights on every call. With AVX2 alone, MKL is faster."""
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and (dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())


@torch.no_grad()
def pack_linear_layers(model: nn.Module, rows: int) -> None:
    """Run linear layers by oneDNN, on weights laid out once for about this many `rows`, and with
    an MLP's GELU in the same pass. These are the operators that `torch.compile` would choose."""
    for parent, name, layer in linear_layers(model):
        layer.forward = partial(  # type: ignore[method-assign]
            _packed_linear,
            torch.ops.mkldnn._reorder_linear_weight(layer.weight, rows),
            layer.bias,
            take_gelu(parent) if name == "fc1" else "",
        )


def linear_layers(model: nn.Module) -> list[tuple[nn.Module, str, nn.Linear]]:
    """Each one after its parent and its name there."""
    return [
        (parent, name, layer)
        for parent in model.modules()
        for name, layer in parent.named_children()
        if type(layer) is nn.Linear
    ]


def _packed_linear(
    weight: torch.Tensor, bias: torch.Tensor | None, gelu: str, values: torch.Tensor
) -> torch.Tensor:
    after = "gelu" if gelu else "none"
    return torch.ops.mkldnn._linear_pointwise(values.contiguous(), weight, bias, after, [], gelu)


def take_gelu(mlp: nn.Module) -> str:
    """Remove a GELU that is all between `fc1` and `fc2`, and give its approximation, or else ""."""
    if not isinstance(getattr(mlp, "norm", nn.Identity()), nn.Identity):
        return ""
    name = _MLPS.get(f"{type(mlp).__module__}.{type(mlp).__name__}", "")
    activation = getattr(mlp, name, None)
    forms = {"GELU": getattr(activation, "approximate", "none"), "GELUTanh": "tanh"}
    if form := forms.get(type(activation).__name__, ""):
        setattr(mlp, name, nn.Identity())
    return form

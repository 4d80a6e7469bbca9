"""A backbone with a linear head, and the crops that it is given."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from timm.models import VisionTransformer, group_parameters
from torch import nn
from torch.nn import functional

from ..features.cells import SIDE
from .view import INPUT, View

#: In training, a crop's size and place vary by this share, and an upright one's angle in radians.
JITTER = 0.08


class Pose(NamedTuple):
    """How each of n crops is taken: `angle` in radians, `mirror` 1 or -1, `zoom` and `shift`."""

    angle: Any = 0.0
    mirror: Any = 1.0
    zoom: Any = 1.0
    shift: Any = 0.0

    @classmethod
    def random(cls, view: View, count: int, rng: np.random.Generator) -> Self:
        angle, mirror, zoom, *shift = rng.uniform(-1, 1, (5, count))
        return cls(
            angle * (math.pi if view.turned else JITTER),
            np.sign(mirror) if view.mirrored else 1.0,
            1 + JITTER * zoom,
            JITTER * np.array(shift),
        )

    @classmethod
    def to_average(cls, view: View) -> list[Self]:
        """The poses whose logits are averaged when a photo is labelled."""
        other = cls(math.pi / 2 * view.turned, -1.0 if view.mirrored else 1.0)
        return [cls()] if other == cls() else [cls(), other]


UPRIGHT = Pose()


class Classifier(nn.Module):
    """A timm model, with a logit for each of `width` attributes."""

    def __init__(self, body: Any, width: int) -> None:
        super().__init__()
        self.body, self.input = body.eval(), INPUT  # batch norms keep their statistics
        if isinstance(body, VisionTransformer):
            patch = body.patch_embed.patch_size[0]
            self.input = INPUT // patch * patch
            body.set_input_size(img_size=(self.input, self.input))
        elif body.pretrained_cfg.get("fixed_input_size"):
            self.input = SIDE
        self._colours = torch.tensor([body.pretrained_cfg[key] for key in ("mean", "std")])
        with torch.no_grad():
            channels = self.features(torch.zeros(1, 3, self.input, self.input)).shape[1]
        #: Features are standardised before the head, so that one learning rate suits any backbone.
        self.centre = nn.Parameter(torch.zeros(channels), requires_grad=False)
        self.spread = nn.Parameter(torch.ones(1), requires_grad=False)
        self.slopes = nn.Parameter(torch.zeros(channels, width))
        self.bias = nn.Parameter(torch.zeros(width))

    def crops(self, pixels: torch.Tensor, view: View, pose: Pose = UPRIGHT) -> torch.Tensor:
        """The network's input, from whole photos as uint8 (n, side, side, 3)."""
        scale = np.broadcast_to(INPUT / view.side * pose.zoom, len(pixels))
        cos, sin = scale * np.cos(pose.angle), scale * np.sin(pose.angle)
        x, y = 2 * np.array([[view.x], [view.y]]) - 1 + scale * pose.shift
        matrix = np.array([[cos * pose.mirror, -sin, x], [sin * pose.mirror, cos, y]], np.float32)
        grid = functional.affine_grid(
            torch.from_numpy(matrix).permute(2, 0, 1).to(pixels.device),
            [len(pixels), 3, self.input, self.input],
            align_corners=False,
        )
        photos = pixels.permute(0, 3, 1, 2) / 255
        crops = functional.grid_sample(photos, grid, padding_mode="reflection", align_corners=False)
        mean, deviation = self._colours.to(pixels.device)[:, :, None, None]
        return (crops - mean) / deviation

    def features(self, crops: torch.Tensor) -> torch.Tensor:
        """The model's own pooled features, and for a transformer the mean patch too."""
        found = self.body.forward_features(crops)
        pooled = [self.body.forward_head(found, pre_logits=True)]
        if isinstance(self.body, VisionTransformer):
            pooled.append(found[:, self.body.num_prefix_tokens :].mean(dim=1))
        return torch.cat(pooled, dim=1).float()

    def head(self, features: torch.Tensor) -> torch.Tensor:
        return (features - self.centre) / self.spread @ self.slopes + self.bias

    def layers(self) -> list[list[str]]:
        """The names of the backbone's parameters, layer by layer from the last to the first."""
        found = group_parameters(self.body, self.body.group_matcher(coarse=False))
        return [[f"body.{name}" for name in found[key]] for key in sorted(found, reverse=True)]

    @torch.no_grad()
    def assign(self, weights: Mapping[str, np.ndarray]) -> None:
        for name, values in weights.items():
            self.get_parameter(name).copy_(torch.tensor(values))

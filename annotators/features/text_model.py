"""A SigLIP model, which embeds images and phrases in one space.

Zhai et al., "Sigmoid Loss for Language Image Pre-Training", ICCV 2023, and Tschannen et al.,
"SigLIP 2", 2025.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...schemas.errors import DatasetFactoryError, first_line
from .cells import SIDE, Extract
from .pretrained import Pretrained, digest_of, hub_file, hub_weights, is_local, weights_file

#: Its size is known, so that its cached features are found without any of its files.
_BASE_224 = "google/siglip2-base-patch16-224"


@dataclass(frozen=True)
class TextModel(Pretrained):
    """As an extractor it gives one cell for each image, which is the image's unit embedding.

    Args:
        prompts: The phrases to be embedded with it.
        enlarged: Give it every image at 224 pixels, and enlarge that to the model's own size.
            Annotators of formats 1 and 2 were fitted on such embeddings.
    """

    prompts: tuple[str, ...] = ()
    enlarged: bool = False

    @classmethod
    def find(cls, name: str, device: str = "auto", precision: str = "auto") -> Self:
        """`name` is a Hub id, or a folder that transformers saved. Nothing is downloaded."""
        if not is_local(name):
            return cls(name, None, None, device, precision)
        file = weights_file(name)
        return cls(file.parent.name, file, digest_of(file), device, precision)

    @cached_property
    def side(self) -> int:
        if self.enlarged or (self.name == _BASE_224 and not self.weights):
            return SIDE
        with self._loading():
            config = json.loads(self._config().read_bytes())
            return int(config.get("vision_config", {}).get("image_size", SIDE))

    def load(self) -> Extract:
        import torch
        from torch.nn import functional

        from .network import Runtime

        runtime = Runtime(self.device, self.dtype, bool(self.shortcuts))
        tower = runtime.prepared(self.create().vision_model)

        def embed(pixels: torch.Tensor) -> torch.Tensor:
            images = pixels.permute(0, 3, 1, 2) / 127.5 - 1
            if tower.config.image_size != images.shape[-1]:
                images = functional.interpolate(images, tower.config.image_size, mode="bilinear")
            found = tower(pixel_values=images.to(runtime.dtype)).pooler_output
            return functional.normalize(found.float())[:, None, None]

        return lambda pixels: runtime.in_batches(embed, pixels).numpy()

    def load_text(self) -> Callable[[Sequence[str]], np.ndarray]:
        """From P phrases to (P, D + 2): each one's unit vector, then the logits' scale and bias."""
        import torch
        from torch.nn import functional
        from transformers import AutoTokenizer

        from .network import Runtime

        runtime, model = Runtime(self.device, self.dtype), self.create()
        # The table of tokens is most of the model. It stays on disk, but for the rows in use.
        words = model.text_model.embeddings.token_embedding
        table, words.weight = words.weight.detach(), None
        words.forward = lambda ids: table[ids.cpu()].to(runtime.device, runtime.dtype)
        tower = runtime.prepared(model.text_model)
        with self._loading(), _quietly():
            tokenizer = AutoTokenizer.from_pretrained(self._tokenizer(), trust_remote_code=False)
        length = tower.config.max_position_embeddings

        def vectors(ids: torch.Tensor) -> torch.Tensor:
            return functional.normalize(tower(input_ids=ids).pooler_output.float())

        @torch.inference_mode()
        def embed(phrases: Sequence[str]) -> np.ndarray:
            # The model reads its last position, so it needs the padding that it was trained with.
            tokens = tokenizer(
                list(phrases), padding="max_length", max_length=length, truncation=True
            )
            found = runtime.in_batches(vectors, np.array(tokens["input_ids"], np.int64))
            affine = torch.cat([model.logit_scale.exp(), model.logit_bias]).expand(len(found), 2)
            return torch.cat([found.float(), affine], 1).numpy()

        return embed

    def create(self) -> Any:
        """The whole transformers model, in float32. Its weights are mapped, not read."""
        with self._loading(), _quietly():
            config = self._config()
            if (kind := json.loads(config.read_bytes()).get("model_type")) != "siglip":
                raise ValueError(f"it is a {kind} model, not a fixed-resolution SigLIP")
            folder = (self.weights or hub_weights(self.name, beside=config)).parent
            from transformers import SiglipModel

            model, report = SiglipModel.from_pretrained(
                folder,
                config=config,
                dtype="float32",
                use_safetensors=True,
                use_kernels=False,
                output_loading_info=True,
            )
            if report["missing_keys"]:
                raise ValueError(f"its weights lack {min(report['missing_keys'])}")
        return model.eval()

    def _config(self) -> Path:
        name = "config.json"
        return self.weights.with_name(name) if self.weights else hub_file(self.name, name)

    def _tokenizer(self) -> Path:
        """Its folder. Given a Hub id, transformers would ask the Hub even for a cached model."""
        config = self._config()
        if not self.weights:
            settings = hub_file(self.name, "tokenizer_config.json", beside=config)
            first = json.loads(settings.read_bytes()).get("tokenizer_class") == "SiglipTokenizer"
            hub_file(self.name, "spiece.model" if first else "tokenizer.json", beside=config)
        return config.parent

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The Hub client's errors share no base class.
            verb = "loaded" if self.weights else "fetched from the Hugging Face Hub and loaded"
            raise DatasetFactoryError(
                f"The text model {self.name} can't be {verb} ({first_line(error)}). Give "
                "`text_model` a SigLIP's Hub id or its local folder, or learn from labels alone "
                'with `text_model="none"`.'
            ) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Left alone, transformers draws a bar and warns of SigLIP's own token ids on every load."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.set_tqdm_hook(_hidden_bar)
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(bars)


def _hidden_bar(bar: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    return bar(*arguments, **{**options, "disable": True})

"""What the annotators' tests share."""

import numpy as np
import pyarrow.compute as pc

from dataset_factory import Folder, write_dataset
from support.docs import run

BACKBONE = "resnet18.a1_in1k"
#: Options with which `zsla` is quick. It then runs through, and doesn't learn much.
BRIEFLY = {"backbone": BACKBONE, "epochs": 16, "steps": 3}


def write_vectors(path, words, width=16):
    """A GloVe file of random vectors."""
    rng = np.random.default_rng(0)
    lines = (" ".join([word, *map(str, rng.normal(size=width).round(4))]) for word in words)
    path.write_text("\n".join(lines))
    return path


def tiny_text_model(folder, side=224, **saving):
    """A real SigLIP with random weights and a few words, to be given as `text_model`."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

    words = "[PAD] [UNK] a photo of red green blue square disc triangle".split()  # noqa: SIM905
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(folder)
    size = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    size["num_hidden_layers"] = 1
    text = {"vocab_size": len(words), "max_position_embeddings": 16}
    text |= {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
    vision = {"image_size": side, "patch_size": side // 4}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = SiglipModel(SiglipConfig(text_config=size | text, vision_config=size | vision))
    model.logit_scale.data.fill_(3)
    model.save_pretrained(folder, **saving)
    return folder


def run_here(*words):
    """Run a command in this process, which has PyTorch loaded already."""
    run(list(map(str, words)))


def import_photos(toy, home, vocabulary, labels=None):
    """A dataset of some of the toy's images as a user's photos, by default without labels."""
    labels = np.full((10, len(vocabulary.names)), -1) if labels is None else labels
    (photos := home / "photos").mkdir()
    rows = []
    for (key, content), row in zip(image_files(toy).items(), labels.tolist(), strict=False):
        (file := photos / f"{key}.png").write_bytes(content)
        rows.append({"id": file.name, "image": file, "attributes": row, "split": "train"})
    return write_dataset(home / "mine", rows, vocabulary=vocabulary).root, photos


def image_files(root):
    """The bytes of a dataset's images, by id."""
    return {
        key: content
        for _, table in Folder.open(root).batches(columns=["id", "image"])
        for key, content in zip(
            table["id"].to_pylist(),
            pc.struct_field(table["image"], "bytes").to_pylist(),
            strict=True,
        )
    }

"""Write a word2vec text file for the words of some names, from a text model on the Hub.

    python benchmarks/make_word_vectors.py vectors.txt DIR... [--names FILE]...

DIR is a dataset folder, whose class and attribute names are used. FILE is any text file of names.
A word's vector is the mean of the model's last layer over the word alone. It stands in for the
word2vec vectors of the papers, and is not the same thing.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from dataset_factory import Folder
from dataset_factory.annotators.word_vectors import words_of


def names_in(folder: Path) -> list[str]:
    manifest = Folder.open(folder).manifest
    vocabulary = manifest.vocabulary
    return [*manifest.class_names, *vocabulary.names, *vocabulary.adjectives, *vocabulary.parts]


def embed(words: list[str], model_name: str) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(model_name)
    model = AutoModel.from_pretrained(model_name, use_safetensors=True).eval()
    vectors = []
    for start in range(0, len(words), 256):
        batch = tokenizer(words[start : start + 256], padding=True, return_tensors="pt")
        with torch.inference_mode():
            states = model(**batch).last_hidden_state
        mask = batch["attention_mask"].unsqueeze(-1)
        vectors.append(((states * mask).sum(1) / mask.sum(1)).numpy())
    return np.concatenate(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="*", metavar="DIR")
    parser.add_argument("--names", type=Path, action="append", default=[], metavar="FILE")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()
    names = [name for folder in args.folders for name in names_in(folder)]
    names += [name for file in args.names for name in file.read_text("utf-8-sig").split()]
    words = sorted({word.lower() for name in names for word in words_of(name)})
    if not words:
        parser.error("give a dataset folder or --names")
    vectors = embed(words, args.model)
    lines = [" ".join([w, *(f"{x:.5f}" for x in v)]) for w, v in zip(words, vectors, strict=True)]
    args.out.write_text(f"{len(words)} {vectors.shape[1]}\n" + "\n".join(lines) + "\n", "utf-8")
    print(f"Wrote {len(words)} vectors of {vectors.shape[1]} numbers to {args.out}.")


if __name__ == "__main__":
    main()

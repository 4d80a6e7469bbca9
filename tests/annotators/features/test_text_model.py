import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.annotators import synthetic
from dataset_factory.annotators.baselines.zero_shot import ZeroShot
from dataset_factory.annotators.contract import Training
from dataset_factory.annotators.features.text_model import TextModel
from dataset_factory.annotators.registry import DEFAULT_TEXT_MODEL
from dataset_factory.annotators.synthetic import synthetic_task
from dataset_factory.labelling.job import Annotation
from support.annotating import image_files, import_photos
from support.toy import VOCABULARY

CACHED = """
import sys, dataset_factory
dataset_factory.annotate(sys.argv[1], "zero-shot", text_model=sys.argv[2])
sys.exit(", ".join({"torch", "timm", "transformers", "sklearn"} & sys.modules.keys()) or None)
"""


class Optional(ZeroShot):
    text_model = "optional"


def test_logits_are_those_of_transformers_own_siglip(cached_toy):
    from transformers import AutoProcessor, SiglipModel

    image = Image.open(io.BytesIO(image_files(cached_toy)["0-0"]))
    phrases = ["a photo of red square.", "a photo of black handbags."]
    model = TextModel(DEFAULT_TEXT_MODEL, precision="float32")
    pixels = np.array(image.resize((224, 224), Image.Resampling.BILINEAR))[None]
    embedding, text = model.load()(pixels)[0, 0, 0], model.load_text()(phrases)
    found = text[:, :-2] @ embedding * text[:, -2] + text[:, -1]
    inputs = AutoProcessor.from_pretrained(DEFAULT_TEXT_MODEL)(
        text=phrases, images=image, padding="max_length", max_length=64, return_tensors="pt"
    )
    with torch.inference_mode():
        theirs = SiglipModel.from_pretrained(DEFAULT_TEXT_MODEL, use_kernels=False)(**inputs)
    np.testing.assert_allclose(found, theirs.logits_per_image[0], atol=0.02)
    assert found[0] > found[1] + 3


def test_zero_shot_gives_no_adjective_to_a_part_that_isnt_there():
    task = synthetic_task(ZeroShot, 60)
    model = ZeroShot(synthetic.VOCABULARY, ZeroShot.Settings())
    text = replace(task.text, scale=30)
    model.fit(Training(task.labels, task.features, np.zeros(60, bool), text=text))
    found, truth = model.scores(task.features) >= model.thresholds, task.labels.attributes == 1
    absent = np.tile(~truth.reshape(60, 3, 3).any(axis=1), 3)
    assert found[absent].mean() < 0.03
    assert found[truth].mean() > 0.5


def test_it_is_loaded_only_where_it_can_help(cached_toy):
    drawn = Folder.open(cached_toy).manifest
    photos = drawn.replace(source=drawn.source.replace(kind="python", shareable_images=True))
    private = drawn.replace(source=drawn.source.replace(shareable_images=False))

    def chosen(manifest, method=Optional, **options):
        return Annotation.prepare(manifest, method, **options).spec.text_model

    assert chosen(private) is None
    assert chosen(drawn) is chosen(photos, "zsla") is chosen(photos, text_model="none") is None
    assert chosen(photos) == chosen(drawn, "zero-shot") == DEFAULT_TEXT_MODEL
    assert chosen(drawn, seen=[]) == chosen(drawn, seen=["red square"]) == DEFAULT_TEXT_MODEL
    assert chosen(drawn, text_model="google/siglip-base-patch16-224").endswith("p-base-patch16-224")
    with pytest.raises(DatasetFactoryError, match="doesn't take `text_model`"):
        chosen(photos, "zsla", text_model=DEFAULT_TEXT_MODEL)
    with pytest.raises(DatasetFactoryError, match="can't do without"):
        chosen(photos, "zero-shot", text_model="none")


def test_photos_with_no_labels_at_all_are_labelled(cached_toy, tiny_siglip, tmp_path):
    vocabulary = VOCABULARY.with_seen([]).replace(one_of=[VOCABULARY.names])
    root, photos = import_photos(cached_toy, tmp_path, vocabulary)
    result = api.annotate(root, "zero-shot", text_model=tiny_siglip)
    assert (result.seen, result.labelled_images, result.estimate) == (0, 0, None)
    assert "uses no labels" in result.no_estimate
    folder = Folder.open(root)
    found, made = folder.labels("zero-shot"), folder.manifest.config("zero-shot").provenance
    assert (found.attributes.sum(axis=1) == 1).all()
    assert "from no labels" in made.description
    assert "TEXT_MODEL" in made.command
    assert str(tiny_siglip) not in folder.manifest.to_json()
    api.validate(root)

    with pytest.raises(DatasetFactoryError, match="Give them as `text_model`"):
        api.label(root, photos)
    new = api.label(root, photos, text_model=tiny_siglip)
    np.testing.assert_allclose(new.scores, found.align(new.files).scores, atol=0.01)

    subprocess.run([sys.executable, "-c", CACHED, root, tiny_siglip], check=True)
    (prompts,) = folder.cache.glob("features/*-prompts/cells.f16")
    prompts.write_bytes(bytes(prompts.stat().st_size))
    api.annotate(root, "zero-shot", text_model=tiny_siglip)
    np.testing.assert_array_equal(Folder.open(root).labels("zero-shot").scores, found.scores)


def test_a_model_that_is_no_siglip_is_named(own_toy, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "clip"}')
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(DatasetFactoryError, match="it is a clip model"):
        api.annotate(own_toy, "zero-shot", text_model=tmp_path)

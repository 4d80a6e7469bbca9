"""A rendered dataset as a dataset of objects."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

import dataset_factory as df
from dataset_factory.folder.objects import read_objects
from dataset_factory.folder.run_lengths import decode_mask
from dataset_factory.schemas.manifest import Provenance
from dataset_factory.sources.rendered_objects import write_rendered


def test_each_brick_has_its_own_answers_and_mask(tmp_path):
    scenes = df.Folder.open(Path(__file__).parents[2] / "fixtures/format-1/dataset")
    bricks = write_rendered(tmp_path / "bricks", scenes, Provenance(kind="source", description=""))
    table, objects = bricks.to_pandas(), {one.id: one for one in read_objects(bricks).objects}
    checked = 0
    for split, rows in scenes.batches():
        for row in rows.to_pylist():
            instances = np.asarray(Image.open(io.BytesIO(row["mask"]["bytes"])))
            for number, brick in enumerate(row["objects"]):
                own, checked = table.loc[name := f"{row['id']}-{number}"], checked + 1
                assert all(own[key] == brick[key] for key in ("color", "shape", "material", "size"))
                assert (decode_mask(objects[name].mask) == (instances == number + 1)).all()
                assert (own["split"] == "train") == (split == "train")
    assert checked == len(table)
    assert not df.validate(bricks).problems

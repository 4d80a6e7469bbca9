import shutil
import subprocess
import sys

import numpy as np

from dataset_factory import Folder
from dataset_factory.annotators.features.backbone import Backbone
from dataset_factory.operations.annotation.extraction import dataset_features
from dataset_factory.operations.annotation.pooled import pooled_features
from support.annotating import BACKBONE
from support.toy import make_toy

EXPORT = """
import sys, dataset_factory
dataset_factory.export_xlsa(sys.argv[1], sys.argv[2], backbone=sys.argv[3])
sys.exit("torch" in sys.modules)
"""


def test_kept_means_follow_ids_and_images_and_need_no_torch(tmp_path):
    backbone, ids = Backbone.find(BACKBONE), ["7-1", "0-2", "3-0"]
    first, second = (Folder.open(make_toy(tmp_path / f"{s}", per_class=3, seed=s)) for s in (0, 1))
    pooled_features(first, backbone, ids[::-1])
    shutil.copytree(first.cache / "features", second.cache / "features")
    for folder in (first, second):
        cells = dataset_features(folder, {"backbone": backbone}).of(ids).backbone
        expected = cells.store[cells.slots].astype(float).mean(axis=(1, 2))
        np.testing.assert_allclose(pooled_features(folder, backbone, ids), expected, atol=1e-4)
    subprocess.run([sys.executable, "-c", EXPORT, first.root, tmp_path / "x", BACKBONE], check=True)

"""The rate of features on a Ray cluster of two nodes with a core each, and on one of those nodes.

    python benchmarks/ray_features.py DIR

It deletes the dataset's cached features. The cluster stays on loopback. A time is that of a first
`annotate --ray` less that of a second, so it includes starting the workers and loading the models.
"""

import os
import shutil
import sys
from pathlib import Path

from measuring import measure

from dataset_factory import Folder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.ray_cluster import two_nodes


def rate(folder: Folder, address: str) -> float:
    shutil.rmtree(folder.cache / "features", ignore_errors=True)
    first, again = (measure("annotate", folder.root, "--ray", address) for _ in range(2))
    return folder.manifest.row_count / (first.seconds - again.seconds)


if __name__ == "__main__":
    folder, home = Folder.open(sys.argv[1]), Path.home()
    os.environ.setdefault("HF_HOME", str(home / ".cache/huggingface"))  # the nodes get another home
    with two_nodes() as cluster:
        os.environ.update(cluster.env)
        two = rate(folder, cluster.address)
        cluster.kill_second()
        one = rate(folder, cluster.address)
    print(f"Photos a second: {one:.1f} on one node, and {two:.1f} on two: {two / one:.2f}×")

"""How `factored` and `audit` grow with a dataset, whose rows are repeated to make it larger.

python benchmarks/factored_scale.py DIR --times 10 [--audit]

Repeated rows share their cached features, so the peak holds the feature cache only once.
"""

import argparse
import resource
import sys
import time

import numpy as np

from dataset_factory import Folder
from dataset_factory.annotation import Annotation
from dataset_factory.annotators.audit import out_of_fold, wrong_labels
from dataset_factory.extraction import dataset_features


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--audit", action="store_true")
    options = parser.parse_args()
    folder = Folder.open(options.dataset)
    job, labels = Annotation.prepare(folder.manifest), folder.labels()
    features = dataset_features(folder, job.extractors)
    labels = labels.take(np.tile(np.arange(len(labels)), options.times))
    began = time.process_time()
    if options.audit:
        verdict = out_of_fold(folder.manifest.vocabulary, labels, features.of(labels.ids))
        wrong_labels(verdict.scores, labels.attributes, labels.split)
    else:
        job.run(labels, features)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    print(f"{len(labels):,} images: {time.process_time() - began:.1f} CPU s, {peak:.2f} GB")


if __name__ == "__main__":
    main()

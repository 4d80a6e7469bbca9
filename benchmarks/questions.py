"""How well each method answers a dataset's questions, from so many random labelled photos.

Accuracy and F1 are means over the questions, on the test photos. A question's F1 is the mean over
its options, or over yes and no. `commonest` always gives the commonest answer of the train photos,
and so does `probe` where its labels have only one answer to a question.

python benchmarks/questions.py STREET --subject "a person wearing clothes" --labelled 0 30 100 300
python benchmarks/questions.py STREET --vocabulary examples/street.yaml --labelled 0
python benchmarks/questions.py FASHION --pairs-as colour kind
"""

import argparse
import time

import numpy as np
from answer_tasks import Task, add_arguments

from dataset_factory.schemas.result import text_table

METHODS = "commonest", "zero-shot", "probe", "factored"


def one_run(task: Task, method: str, labelled: int, seed: int, on_train: bool) -> list[float]:
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(task.train))[:labelled]
    counts = [np.bincount(answers[answers >= 0]) for answers in task.truth[task.train].T]
    answers, seconds = np.tile([c.argmax() for c in counts], (len(task.truth), 1)), 0.0
    if method != "commonest":
        task.features(method)
        began = time.process_time()
        found = task.answers(task.predict(method, task.keeping(rows), seed))
        seconds = time.process_time() - began
        answers = np.where((found < 0) & (method == "probe"), answers, found)
    judged = task.train & ~np.isin(np.arange(len(answers)), rows) if on_train else ~task.train
    return [*task.measures(answers, judged).mean(axis=1), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--method", nargs="+", default=METHODS)
    parser.add_argument("--labelled", nargs="+", type=int, default=[0, 30, 100, 300])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--on-train", action="store_true", help="judge on the other train photos")
    options = parser.parse_args()
    task, rows = Task.of(options), []
    for labelled in options.labelled:
        for method in options.method:
            if method not in (METHODS[:2] if labelled else ["probe"]):
                seeds = range(options.draws if labelled else 1)
                runs = [one_run(task, method, labelled, seed, options.on_train) for seed in seeds]
                rows.append([labelled, method, *np.mean(runs, axis=0)])
    print(text_table(["labelled", "method", "accuracy", "F1", "CPU s"], rows))


if __name__ == "__main__":
    main()

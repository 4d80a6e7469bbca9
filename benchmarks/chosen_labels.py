"""Whether correct labels do harm, when they are no random sample.

For each way of choosing photos, it labels 15, 30 and 60 train photos, and compares each question's
accuracy on all other photos with that from no labels.

python benchmarks/chosen_labels.py STREET --subject "a person wearing clothes"
python benchmarks/chosen_labels.py FASHION --pairs-as colour kind --quick
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from answer_tasks import Task, add_arguments

from dataset_factory.annotators.factored.quick import QuickModel
from dataset_factory.annotators.suggest import uncertainty, varied_batch
from dataset_factory.schemas.result import text_table

COUNTS, HARM = (15, 30, 60), 0.01
#: An answer is chosen only if this many train photos have it.
COMMON = 25


def ways(
    task: Task, first: np.ndarray, doubt: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Each way's labels (N, A). `first` (N, Q) are the answers from no labels."""
    questions, truth = task.vocabulary.questions, np.where(task.train[:, None], task.truth, -1)

    def some(mask: np.ndarray, most: int = count) -> np.ndarray:
        return rng.permutation(np.flatnonzero(mask & task.train))[:most]

    common = [np.flatnonzero(np.bincount(t[t >= 0]) >= COMMON) for t in truth.T]
    asked = rng.choice([number for number, answers in enumerate(common) if len(answers) > 1])
    answers, columns = rng.permutation(common[asked]), questions[asked].columns
    wrong = (truth >= 0) & (truth != first)
    chosen = {
        "one answer": some(truth[:, asked] == answers[0]),
        "two answers": np.concatenate(
            [some(truth[:, asked] == a, count // 2) for a in answers[:2]]
        ),
        "mistakes": some(wrong[:, asked]),
        "random photos": some(task.train),
    }
    for way, rows in chosen.items():
        yield f"{way}, one question", task.keeping(rows, columns)
        yield f"{way}, all questions", task.keeping(rows)
    corrections = task.keeping(some(wrong.any(axis=1)))
    for question, mistaken in zip(questions, wrong.T, strict=True):
        corrections[np.ix_(~mistaken, question.columns)] = -1
    yield "only the wrong answers", corrections
    train = np.flatnonzero(task.train)
    embeddings = task.features("factored").features.embeddings[train]
    yield "suggest", task.keeping(train[varied_batch(doubt[train], embeddings, count)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--quick", action="store_true", help="the model of review and suggest")
    parser.add_argument("--draws", type=int, default=1, help="for each number of photos")
    options = parser.parse_args()
    task = Task.of(options)
    found, nothing = task.features("factored"), task.keeping(np.arange(0))
    quick = QuickModel(task.vocabulary, found.of(task.labels.ids), found.text)

    def answers(given: np.ndarray) -> np.ndarray:
        labels = quick.fit(given).labels if options.quick else task.predict("factored", given)
        return task.answers(labels)

    first, gains, rng = answers(nothing), defaultdict(list), np.random.default_rng(0)
    doubt = uncertainty(quick.fit(nothing).scores, nothing, task.vocabulary.one_of_columns)
    for count in COUNTS * options.draws:
        for way, given in ways(task, first, doubt, count, rng):
            rest = (given < 0).all(axis=1)
            gains[way] += list(
                (task.measures(answers(given), rest) - task.measures(first, rest))[0]
            )
    rows = [
        [way, np.mean(some), min(some), f"{np.sum(np.array(some) < -HARM)} of {len(some)}"]
        for way, some in gains.items()
    ]
    print(text_table(["labelled", "mean gain", "least gain", f"lost over {HARM}"], rows))


if __name__ == "__main__":
    main()

"""Random edits and undos, against a dataset that is a plain dict."""

import copy
import shutil
from itertools import count

import datasets
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dataset_factory as df
from support.folders import answer, rows
from support.own_photos import NAMES, write_csv, write_photos

PICKS = st.lists(st.integers(0, 99), min_size=1, max_size=6)
VALUES = st.sampled_from([1, 0, -1])


def labels_for(colour, striped):
    return [*(int(colour == column) for column in range(3)), striped, -1]


class Edits(RuleBasedStateMachine):
    """`now` has the names, the classes, and each row's class and labels. `past` is for undo."""

    def __init__(self, original, work):
        super().__init__()
        self.work, self.root = work, shutil.copytree(original, work / "dataset")
        self.now = {
            "names": list(NAMES),
            "classes": list("abc"),
            "rows": {f"{n}.jpg": [n % 3, labels_for(n % 3, n % 2)] for n in range(24)},
        }
        self.past, self.numbers = [], count(100)
        self.splits = {name: row["split"] for name, row in rows(self.root).items()}

    def begin(self, picks=()):
        self.past.append(copy.deepcopy(self.now))
        ids = sorted(self.now["rows"])
        return sorted({ids[pick % len(ids)] for pick in picks})

    def relabel(self, *lines, **options):
        result = df.relabel(self.root, write_csv(self.work / "labels.csv", *lines), **options)
        assert (result.id is None) == (self.now == self.past[-1])
        if result.id is None:
            self.past.pop()

    @rule(picks=PICKS, column=st.integers(3, 4), value=VALUES)
    def set_labels(self, picks, column, value):
        ids = self.begin(picks)
        for row in ids:
            self.now["rows"][row][1][column] = value
        lines = ([row, "?" if value < 0 else value] for row in ids)
        self.relabel(["image", self.now["names"][column]], *lines)

    @rule(picks=PICKS, colour=st.integers(0, 2))
    def review_a_colour(self, picks, colour):
        ids = self.begin(picks)
        for row in ids:
            self.now["rows"][row][1][:3] = labels_for(colour, 0)[:3]
        if not answer(self.root, *((row, self.now["names"][colour], 1) for row in ids)):
            self.past.pop()

    @rule(picks=PICKS, label=st.integers(0, 1))
    def change_classes(self, picks, label):
        if not (ids := [row for row in self.begin(picks) if self.splits[row] != "test_unseen"]):
            self.past.pop()
            return
        for row in ids:
            self.now["rows"][row][0] = label
        self.relabel(["image", "class"], *([row, self.now["classes"][label]] for row in ids))

    @rule(picks=PICKS)
    def add_an_attribute(self, picks):
        ids, name = self.begin(picks), f"new{next(self.numbers)}"
        self.now["names"].append(name)
        for row, (_, labels) in self.now["rows"].items():
            labels.append(1 if row in ids else -1)
        self.relabel(["image", name], *([row, 1] for row in ids), new_names=True)

    @rule(new=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=4))
    def add(self, new):
        self.begin()
        names, classes = self.now["names"], self.now["classes"]
        numbers, lines = [next(self.numbers) for _ in new], []
        if any(label == len(classes) for label, _ in new):
            classes.append(f"kind{numbers[0]}")
        for number, (label, colour) in zip(numbers, new, strict=True):
            labels = labels_for(colour, 0) + [-1] * (len(names) - 5)
            self.now["rows"][f"{number}.jpg"] = [label, labels]
            lines.append([f"{number}.jpg", classes[label], *labels[:4]])
        labels = write_csv(self.work / "labels.csv", ["image", "class", *names[:4]], *lines)
        df.add(self.root, write_photos(self.work / f"from-{numbers[0]}", numbers), labels=labels)

    @precondition(lambda self: len(self.now["rows"]) > 12)
    @rule(picks=PICKS)
    def remove(self, picks):
        ids = self.begin(picks)
        for row in ids:
            del self.now["rows"][row]
        df.remove(self.root, ids)

    @rule(kind=st.sampled_from(["names", "classes"]), pick=st.integers(0, 99))
    def rename(self, kind, pick):
        self.begin()
        names, new = self.now[kind], f"name{next(self.numbers)}"
        df.rename(self.root, names[pick % len(names)], new)
        names[pick % len(names)] = new

    @precondition(lambda self: self.past)
    @rule(steps=st.integers(1, 2))
    def undo(self, steps):
        for _ in self.past[:steps]:
            df.undo(self.root)
            self.now = self.past.pop()

    @precondition(lambda self: self.past)
    @rule()
    def refresh(self):
        assert df.refresh(self.root).left == []
        assert not df.Folder.open(self.root).manifest.stale_configs

    @invariant()
    def the_folder_is_the_dict(self):
        assert df.validate(self.root).valid
        loaded = datasets.load_dataset(str(self.root), cache_dir=str(self.work.parent / "cache"))
        found = {}
        for split, some in loaded.remove_columns("image").items():
            assert some.features["label"].names == self.now["classes"]
            for row in some:
                found[row["id"]] = [row["label"], row["attributes"]]
                assert self.splits.setdefault(row["id"], split) == split
        assert found == self.now["rows"]
        assert list(df.info(self.root).configs["default"].attributes) == self.now["names"]

    def teardown(self):
        while self.past:
            self.undo(1)
        self.the_folder_is_the_dict()


def test_any_edits_and_undos_agree_with_a_dict(original_own, tmp_path_factory):
    work, runs = tmp_path_factory.mktemp("edits"), count()
    options = settings(
        max_examples=4, stateful_step_count=10, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Edits(original_own, work / str(next(runs))), settings=options)

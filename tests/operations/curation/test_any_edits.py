"""Random edits and undos, against a dataset that is a plain dict.

EDIT_EXAMPLES=2000 runs it at length. To save time, only every 20th example then has a second
config, redraws its card after each edit, and is checked by `datasets` and `validate`.
"""

import copy
import csv
import os
import shutil
from functools import cache, partial
from itertools import count
from unittest.mock import patch

import datasets
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dataset_factory as df
from dataset_factory import editing
from dataset_factory.pages.card import render_card
from support.folders import answer, files_holding
from support.own_photos import NAMES, jpeg, photo, write_csv, write_photos

PICKS = st.lists(st.integers(0, 99), min_size=1, max_size=6)
VALUES = st.sampled_from([1, 0, -1])
#: Names that differ only in case, leading zeros or folder, from each other and from the first rows.
PREFIXES = st.sampled_from(["", "march/", "March/", "a/march/"])
FILES = st.sampled_from(["3.jpg", "03.jpg", "3.JPG", "x.jpg", "X.jpg"])
NAMESAKES = {"march/3.jpg": 50, "march/X.jpg": 52, "x.jpg": 53}
AROUND = "''", '""', "\n,", "\n\r", "  ", " ,"
EXAMPLES = int(os.environ.get("EDIT_EXAMPLES", "5"))


@cache
def picture(number):
    return jpeg(photo(number).resize((48, 36)))


def labels_for(colour, striped):
    return [*(int(colour == column) for column in range(3)), striped, -1]


class Edits(RuleBasedStateMachine):
    """`now` has the names, the classes, each row's class and labels, and each row's picture.

    `past` is for undo. `once` has every id, name and picture that the dataset has ever had.
    """

    def __init__(self, original, work, thorough):
        super().__init__()
        self.work, self.root = work, shutil.copytree(original, work / "dataset")
        self.now = {
            "names": list(NAMES),
            "classes": list("abc"),
            "rows": {f"{n}.jpg": [n % 3, labels_for(n % 3, n % 2)] for n in range(24)},
            "pictures": {f"{n}.jpg": n for n in range(24)},
            "removed": set(),
        }
        self.now["rows"] |= {row: [-1, [-1] * 5] for row in NAMESAKES}
        self.now["pictures"] |= NAMESAKES
        self.past, self.numbers, self.thorough = [], count(100), thorough
        self.splits, self.exports = {}, []
        self.once = {"ids": set(), "names": set(), "pictures": set()}
        self.the_folder_is_the_dict()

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
        ids, name = self.begin(picks), f"new{next(self.numbers)}x"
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
            classes.append(f"kind{numbers[0]}x")
        for number, (label, colour) in zip(numbers, new, strict=True):
            labels = labels_for(colour, 0) + [-1] * (len(names) - 5)
            self.now["rows"][f"{number}.jpg"] = [label, labels]
            self.now["pictures"][f"{number}.jpg"] = number
            lines.append([f"{number}.jpg", classes[label], *labels[:4]])
        labels = write_csv(self.work / "labels.csv", ["image", "class", *names[:4]], *lines)
        df.add(self.root, write_photos(self.work / f"from-{numbers[0]}", numbers), labels=labels)

    @rule(prefix=PREFIXES, file=FILES, number=st.sampled_from([3, 4, 50, 51]), again=st.booleans())
    def add_a_namesake(self, prefix, file, number, again):
        """It may have the name or the pixels of a row that is there, or of one that was."""
        (source := self.work / f"batch-{next(self.numbers)}").mkdir()
        (source / file).write_bytes(picture(number))
        row, add = prefix + file, partial(df.add, self.root, source, prefix=prefix)
        if self.now["pictures"].get(row, number) != number:
            with pytest.raises(df.DatasetFactoryError, match="prefix"):
                add(removed_too=again)
        elif row in self.now["rows"] or (number in self.now["removed"] and not again):
            assert add(removed_too=again).id is None
        else:
            self.begin()
            self.now["rows"][row] = [-1, [-1] * len(self.now["names"])]
            self.now["pictures"][row] = number
            add(removed_too=again)

    @precondition(lambda self: len(self.now["rows"]) > 12)
    @rule(picks=PICKS)
    def remove(self, picks):
        df.remove(self.root, self.forget(self.begin(picks)))

    def forget(self, ids):
        for row in ids:
            del self.now["rows"][row]
            self.now["removed"].add(self.now["pictures"].pop(row))
        return ids

    @rule(prefix=PREFIXES, file=FILES, value=st.integers(0, 1), removing=st.booleans())
    def name_any_photo(self, prefix, file, value, removing):
        """An id means its row, and a former id none. Any other name may differ only in case."""
        name, rows = prefix + file, self.now["rows"]
        allowed = [row for row in rows if row.lower() == name.lower()]
        if name in self.once["ids"]:
            allowed = [name] * (name in rows)
        elif prefix:  # march/3.jpg may be short for a/march/3.jpg, but is never 3.jpg
            allowed = allowed or [r for r in rows if r.lower().endswith("/" + name.lower())]
        fix = write_csv(self.work / "fix.csv", ["image", self.now["names"][4]], [name, value])
        try:
            result = df.remove(self.root, name) if removing else df.relabel(self.root, fix)
        except df.DatasetFactoryError:
            assert name not in rows
            return
        (row,) = allowed
        if result.id:
            self.begin()
            rows[row][1][4] = value
            self.forget([row] * removing)

    @rule(table=st.booleans())
    def export(self, table):
        out = self.work / f"export-{next(self.numbers)}.csv"
        (df.export_table if table else df.export_csv)(self.root, out)
        self.exports.append((out, table, copy.deepcopy(self.now)))

    @precondition(lambda self: self.exports)
    @rule(which=st.integers(0, 99), pick=st.none() | st.integers(0, 99))
    def relabel_from_an_old_export(self, which, pick):
        """Only a cell that was edited in it may change, however much has happened since."""
        file, table, then = self.exports[which % len(self.exports)]
        with file.open(encoding="utf-8-sig", newline="") as text:
            header, *lines = csv.reader(text)
        question, cell = then["names"][3], None
        if pick is not None and question in header:
            line = lines[pick % len(lines)]
            cell = line[0], int(then["rows"][line[0]][1][3] != 1)
            line[header.index(question)] = ["no", "yes"][cell[1]] if table else cell[1]
        with (self.work / "edited.csv").open("w", encoding="utf-8", newline="") as text:
            csv.writer(text).writerows([header, *lines])
        try:
            result = df.relabel(self.root, self.work / "edited.csv")
        except df.DatasetFactoryError:
            assert then != self.now
            return
        assert result.id or not cell or then != self.now
        if result.id:
            self.begin()
            self.now["rows"][cell[0]][1][3] = cell[1]

    @rule(report=st.booleans())
    def purge(self, report):
        if report and self.thorough:
            df.report(self.root, with_images=True)
        with patch.object(editing, "render_card", render_card):
            df.purge(self.root)
        self.past.clear()
        now, once = self.now, self.once
        pictures = map(picture, once["pictures"] - set(now["pictures"].values()))
        # As a whole word in quotes, a cell or a line, since 3.jpg is also a part of 13.jpg.
        ids = (a + row + b for row in once["ids"] - now["rows"].keys() for a, b in AROUND)
        names = once["names"] - {*now["names"], *now["classes"], *"abc", *NAMES[:3]}
        assert files_holding(self.root, *pictures, *ids, *names) == []

    @rule(kind=st.sampled_from(["names", "classes"]), pick=st.integers(0, 99))
    def rename(self, kind, pick):
        self.begin()
        names, new = self.now[kind], f"name{next(self.numbers)}x"
        if names[pick % len(names)] in NAMES[:3]:
            new = f"colour::{new}"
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
        if self.thorough:
            assert df.refresh(self.root).left == []
            assert not df.Folder.open(self.root).manifest.stale_configs

    @invariant()
    def the_folder_is_the_dict(self):
        folder = df.Folder.open(self.root)
        found = {
            row["id"]: {**row, "split": split}
            for split, table in folder.batches(columns=["id", "image", "label", "attributes"])
            for row in table.to_pylist()
        }
        assert {i: [r["label"], r["attributes"]] for i, r in found.items()} == self.now["rows"]
        assert all(
            r["image"]["bytes"] == picture(self.now["pictures"][i]) for i, r in found.items()
        )
        assert list(folder.manifest.config("default").attributes) == self.now["names"]
        assert list(folder.manifest.class_names) == self.now["classes"]
        splits = {name: row["split"] for name, row in found.items()}
        assert all(self.splits.get(name, split) == split for name, split in splits.items())
        self.splits = splits
        self.once["ids"].update(found)
        self.once["names"].update(self.now["names"], self.now["classes"])
        self.once["pictures"].update(self.now["pictures"].values())

    def it_loads(self):
        assert df.validate(self.root).valid
        loaded = datasets.load_dataset(str(self.root), cache_dir=str(self.work / "cache"))
        rows = [row for some in loaded.remove_columns("image").values() for row in some]
        assert {row["id"]: [row["label"], row["attributes"]] for row in rows} == self.now["rows"]
        assert loaded["train"].features["label"].names == self.now["classes"]

    def teardown(self):
        if self.thorough:
            self.it_loads()
            while self.past:
                self.undo(1)
                self.the_folder_is_the_dict()
            self.it_loads()
        shutil.rmtree(self.work)


def test_any_edits_and_undos_agree_with_a_dict(original_own, tmp_path_factory, monkeypatch):
    work, runs = tmp_path_factory.mktemp("edits"), count()
    original = shutil.copytree(original_own, work / "original")
    (more := work / "more" / "march").mkdir(parents=True)
    for name, number in NAMESAKES.items():
        (more.parent / name).write_bytes(picture(number))
    df.add(original, more.parent)
    df.refresh(original)

    df.remove(light := shutil.copytree(original, work / "light"), config="walr-0.3")
    df.purge(light)

    def begin():
        run = next(runs)
        thorough = EXAMPLES < 100 or run % 20 == 0
        monkeypatch.setattr(editing, "render_card", render_card if thorough else lambda _, old: old)
        return Edits(original if thorough else light, work / str(run), thorough)

    options = settings(
        max_examples=EXAMPLES,
        stateful_step_count=10,
        phases=[Phase.generate],  # shrinking would take minutes, and ten steps are easy to read
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(begin, settings=options)

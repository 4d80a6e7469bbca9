"""Random edits of questions and answers, and their undoing, against a dataset that is a dict.

EDIT_EXAMPLES=300 runs it at length.
"""

import copy
import json
import os
import shutil
from itertools import count

import numpy as np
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
from support.clothes import NA, answers_of

PICK = st.integers(0, 99)
YES_NO = ["yes", "no"]
EXAMPLES = int(os.environ.get("EDIT_EXAMPLES", "3"))


def picked(among, pick):
    return list(among)[pick % len(among)]


def ruled_out(name, answers, only_for):
    return any(
        ruled_out(other, answers, only_for) or answers.get(other) not in (None, *allowed)
        for other, allowed in only_for.get(name, {}).items()
    )


class Edits(RuleBasedStateMachine):
    """`options` and `only_for` are by question. `rows` has just the answers that someone gave.

    A question depends only on earlier ones. `pattern` takes several answers, and stays as it is.
    """

    def __init__(self, original, work):
        super().__init__()
        self.work, self.root = work, shutil.copytree(original, work / "dataset")
        vocabulary = df.Folder.open(original).manifest.vocabulary
        self.options = {q.name: list(q.options) for q in vocabulary.questions if q.kind != "any"}
        self.only_for = json.loads(json.dumps(vocabulary.only_for))
        self.rows = {
            row: {name: text for name, text in answers.items() if text not in (None, NA)}
            for row, answers in answers_of(original).items()
        }
        self.past, self.numbers = [], count()

    def begin(self):
        self.past.append(copy.deepcopy((self.options, self.only_for, self.rows)))

    def end(self, result):
        if result.id is None:
            assert self.past.pop()[::2] == (self.options, self.rows)

    def settle(self):
        """Forget the conditions and answers that have no place. Gives whether answers were lost."""
        for name in self.only_for:
            left = {
                other: [answer for answer in allowed if answer in self.options.get(other, ())]
                for other, allowed in self.only_for[name].items()
            }
            self.only_for[name] = {other: allowed for other, allowed in left.items() if allowed}
        self.only_for = {k: v for k, v in self.only_for.items() if v and k in self.options}
        lost = False
        for answers in self.rows.values():
            for name in answers.keys() - {"pattern"}:
                if answers[name] not in self.options.get(name, ()):
                    lost |= bool(answers.pop(name))
            for name in [name for name in answers if ruled_out(name, answers, self.only_for)]:
                lost |= answers.pop(name) != "no"
        return lost

    def edit_the_file(self):
        lost = self.settle()
        questions = {
            name: ({} if options == YES_NO else {"options": options})
            | ({"only_for": self.only_for[name]} if name in self.only_for else {})
            for name, options in self.options.items()
        }
        questions["pattern"] = {"options": ["striped", "printed"], "multiple": True}
        (file := self.work / "questions.json").write_text(json.dumps({"questions": questions}))
        if lost:
            with pytest.raises(df.DatasetFactoryError, match="would erase"):
                df.vocabulary(self.root, file)
        self.end(df.vocabulary(self.root, file, drop=lost))

    @rule(options=st.sampled_from([YES_NO, ["a", "b", "c"]]))
    def add_a_question(self, options):
        self.begin()
        self.options[f"q{next(self.numbers)}"] = list(options)
        self.edit_the_file()

    @precondition(lambda self: len(self.options) > 2)
    @rule(question=PICK)
    def drop_a_question(self, question):
        self.begin()
        del self.options[picked(self.options, question)]
        self.edit_the_file()

    @rule(question=PICK, option=PICK, adding=st.booleans())
    def add_or_drop_an_option(self, question, option, adding):
        if (options := self.options[picked(self.options, question)]) != YES_NO:
            self.begin()
            if adding or len(options) == 2:
                options.insert(option % len(options), f"o{next(self.numbers)}")
            else:
                options.remove(picked(options, option))
            self.edit_the_file()

    @rule(question=PICK, other=PICK, allowed=st.sets(PICK, max_size=2))
    def change_a_condition(self, question, other, allowed):
        self.begin()
        names = list(self.options)
        name = picked(names[1:], question)
        other = picked(names[: names.index(name)], other)
        answers = sorted({picked(self.options[other], pick) for pick in allowed})
        self.only_for.setdefault(name, {})[other] = answers
        self.edit_the_file()

    @rule(question=PICK, option=PICK, merge=st.booleans())
    def rename_or_merge_an_option(self, question, option, merge):
        name = picked(self.options, question)
        if (options := self.options[name]) == YES_NO:
            return
        self.begin()
        old, merge = picked(options, option), merge and len(options) > 2
        new = picked(options, option + 1) if merge else f"o{next(self.numbers)}"
        options[options.index(old) : options.index(old) + 1] = [] if merge else [new]
        for answers in self.rows.values():
            answers.update({name: new} if answers.get(name) == old else {})
        for conditions in (c for c in self.only_for.values() if name in c):
            conditions[name] = list(dict.fromkeys(new if o == old else o for o in conditions[name]))
        df.rename(self.root, f"{name}::{old}", f"{name}::{new}", merge=merge)

    @rule(question=PICK)
    def rename_a_question(self, question):
        self.begin()
        old, new = picked(self.options, question), f"q{next(self.numbers)}"
        text = json.dumps([self.options, self.only_for, self.rows])
        self.options, self.only_for, self.rows = json.loads(text.replace(f'"{old}":', f'"{new}":'))
        df.rename(self.root, old, new)

    @rule(row=PICK, question=PICK, option=st.none() | PICK)
    def correct_a_table(self, row, question, option):
        row, name = picked(self.rows, row), picked(self.options, question)
        frame = df.Folder.open(self.root).to_pandas()
        frame.loc[row, name] = text = None if option is None else picked(self.options[name], option)
        if ruled_out(name, self.rows[row], self.only_for) and text not in (None, "no"):
            with pytest.raises(df.DatasetFactoryError, match="is only for"):
                df.relabel(self.root, frame)
            return
        self.begin()
        self.rows[row].pop(name, None)
        self.rows[row].update({name: text} if text else {})
        self.settle()
        self.end(df.relabel(self.root, frame))

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        df.undo(self.root)
        self.options, self.only_for, self.rows = self.past.pop()

    @invariant()
    def the_folder_is_the_dict_and_no_row_breaks_only_for(self):
        assert answers_of(self.root) == {
            row: {
                name: NA if ruled_out(name, answers, self.only_for) else answers.get(name)
                for name in (*self.options, "pattern")
            }
            for row, answers in self.rows.items()
        }
        folder = df.Folder.open(self.root)
        for config in folder.manifest.configs:
            labels, only_for = folder.labels(config), folder.manifest.vocabulary_of(config).only_for
            for row, answers in answers_of(self.root, config).items():
                present = np.array(labels.names)[labels.align([row]).attributes[0] == 1]
                assert not any(ruled_out(a.partition("::")[0], answers, only_for) for a in present)

    def teardown(self):
        assert df.validate(self.root).valid
        while self.past:
            self.undo()
        self.the_folder_is_the_dict_and_no_row_breaks_only_for()
        shutil.rmtree(self.work)


def test_any_vocabulary_edits_and_undos_agree_with_a_dict(original_clothes, tmp_path):
    runs = count()
    options = settings(
        max_examples=EXAMPLES,
        stateful_step_count=12,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(
        lambda: Edits(original_clothes, tmp_path / str(next(runs))), settings=options
    )

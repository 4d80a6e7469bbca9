"""The command line, which is derived from the functions' source."""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

import dataset_factory as df
from dataset_factory.cli import JOBS, app, command_for
from dataset_factory.cli.declarations import Declaration
from dataset_factory.schemas.flags import command_words
from support import cli
from support.toy import make_toy

EVERY_HELP = """
import sys
from dataset_factory import COMMANDS, cli
from dataset_factory.schemas.flags import command_words
for words in [(), ("import",), *map(command_words, COMMANDS)]:
    assert not cli.app([*words, "--help"], standalone_mode=False)
print("heavy:", *{"numpy", "torch", "pyarrow", "pydantic", "datasets"} & set(sys.modules))
"""
#: The arguments and flags of each command of release 0.2.0.
RELEASED = json.loads(Path(__file__).with_name("released_commands.json").read_text())


def test_no_help_imports_a_heavy_library():
    done = subprocess.run([sys.executable, "-c", EVERY_HELP], capture_output=True, check=True)
    assert done.stdout.splitlines()[-1] == b"heavy:"


@pytest.mark.parametrize("name", df.COMMANDS)
def test_what_is_read_from_the_source_is_what_the_function_takes(name):
    declared = Declaration(name)
    assert declared.job in JOBS
    if "DIR" in declared.arguments[:1]:
        assert "Folder" in declared.parameters[0].types
    read = {parameter.name: parameter for parameter in declared.parameters}
    assert [key for key, parameter in read.items() if not parameter.help] == []
    for key, parameter in inspect.signature(getattr(df, name)).parameters.items():
        if parameter.kind is not parameter.VAR_KEYWORD:
            assert read[key].required == (parameter.default is parameter.empty)
            assert read[key].default in (None, parameter.default)


@pytest.mark.parametrize("line", RELEASED)
def test_released_arguments_and_flags_stay(line):
    params = command_for(line.split()).params
    arguments = [p.name for p in params if isinstance(p, click.Argument)]
    flags = [word for p in params for word in (*p.opts, *p.secondary_opts)]
    released = RELEASED[line].split()
    assert [word for word in released if word[0] != "-"] == arguments
    assert set(released) <= set(flags)


def parsed(line):
    command = command_for(words := line.split())
    found = command.make_context(command.name, words[len(command_words(command.name)) :]).params
    return {name: value for name, value in found.items() if value not in (None, False)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("remove d 7 8 --list f", {"ids": ["7", "8"], "list_file": "f"}),
        ("add d p --ignore 1 --unlisted absent", {"ignore": ["1"], "unlisted": "absent"}),
        ("annotate d --seen-groups 1,2 --epochs 3", {"seen_groups": [1, 2], "epochs": 3}),
        ("annotate d --set hidden-size=a=b", {"settings": {"hidden_size": "a=b"}}),
        ("evaluate forest d --flip cv --lambda .5", {"flip": "cv", "signature_weight": 0.5}),
        ("evaluate attributes d --split train", {"splits": ["train"]}),
        ("sweep d --walr 0.1 --walr 0.3 --backbone b", {"walr": [0.1, 0.3], "backbone": "b"}),
        ("sweep d --backbone a-lago=b", {"backbone": {"a-lago": "b"}}),
    ],
)
def test_words_become_the_values_that_the_function_takes(line, expected):
    assert expected.items() <= parsed(line).items()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("noise d --walr high", "give a number, not 'high'"),
        ("evaluate forest d --flip x", "give a number or cv"),
        ("add d p --unlisted no", "give absent or unknown"),
        ("annotate d --set epochs", "give KEY=VALUE"),
        ("annotate d --set a=1 --set a=2", "a has two values"),
    ],
)
def test_a_word_of_the_wrong_type_is_refused(line, message):
    with pytest.raises(click.BadParameter, match=message):
        parsed(line)


def test_help_lists_every_command_under_its_job(capsys):
    app(["--help"], standalone_mode=False)
    text = capsys.readouterr().out
    assert all(f"\n  {' '.join(command_words(name))} " in text for name in df.COMMANDS)
    assert text.index("Curate:") < text.index("  relabel ") < text.index("Measure:")


def test_a_label_option_of_another_command_is_refused():
    with pytest.raises(TypeError, match="all_images"):
        df.relabel("d", "labels.csv", all_images=True)


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    (file := tmp_path / "words.yaml").write_text("adjectives: [赤, 青]\nparts: [靴, 鞄]", "utf-8")
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "赤 靴" in cli("plan", file, env=windows, encoding="utf-8").stdout


def test_info_has_the_fixed_keys(tmp_path):
    config = json.loads(cli("info", make_toy(tmp_path / "d"), "--json").stdout)["configs"][
        "default"
    ]
    assert (len(config["attributes"]), len(config["seen_attributes"])) == (9, 6)
    assert config["splits"] == {"train": 78, "test_seen": 26, "test_unseen": 40}


def test_a_missing_folder_is_a_message(tmp_path):
    assert "does not exist" in cli("info", tmp_path / "absent", ok=False).stderr


def test_doctor_reports_a_broken_part_and_goes_on(monkeypatch):
    def broken():
        raise df.DatasetFactoryError("libSM.so.6 is missing")

    assert df.doctor().ok
    monkeypatch.setattr("dataset_factory.render.worker.probe.probe", broken)
    result = df.doctor()
    failed = [(c.name, c.detail) for c in result.checks if not c.ok and not c.optional]
    assert (result.ok, failed) == (False, [("Rendering", "libSM.so.6 is missing")])

import json
import subprocess
import sys

import pytest

import dataset_factory as df
from support import cli
from support.toy import make_toy

COMMANDS = """
import sys, typer
from dataset_factory import cli
sys.argv = ["dataset-factory", "--help"]
try:
    cli.main()
except SystemExit:
    pass
print("heavy:", *{"numpy", "torch", "pyarrow", "pydantic", "datasets"} & set(sys.modules))
for name, command in typer.main.get_command(cli.app).commands.items():
    for sub in getattr(command, "commands", [None]):
        print("command:", f"{name}_{sub}".replace("-", "_") if sub else name)
"""


@pytest.fixture(scope="module")
def lines():
    command = [sys.executable, "-c", COMMANDS]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_help_imports_no_heavy_library(lines):
    assert "heavy:" in lines


def test_each_command_is_a_function_of_the_same_name(lines):
    commands = {line.removeprefix("command: ") for line in lines if line.startswith("command: ")}
    assert commands == set(df.COMMANDS)
    assert all(getattr(df, name).__doc__ for name in commands)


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

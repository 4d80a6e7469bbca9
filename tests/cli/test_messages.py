"""The same message names parameters in Python and flags on the command line."""

import shlex
from pathlib import Path

import pytest

from dataset_factory.cli import command_for
from dataset_factory.cli.flags import with_flags
from dataset_factory.schemas.remake import remake_command


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("report", "Give `out`.", "Give --out."),
        ("report", "`with_images=True` shows them.", "--with-images shows them."),
        ("report", "Try `config=['a b', 'c']`.", "Try --config 'a b' --config c."),
        ("annotate", 'Try `source="walr-0.3"`.', "Try --from walr-0.3."),
        ("annotate", "Try `locations=False`.", "Try --no-locations."),
        ("import cub", "Give `splits=FILE`.", "Give --splits FILE."),
        ("report", "The column `seed` and `join` stay.", "The column `seed` and `join` stay."),
    ],
)
def test_parameters_become_the_running_commands_flags(command, message, expected):
    assert with_flags(message, command_for(command.split())) == expected


def import_things(source, path, *, splits=None, methods=(), locations=True, device="auto", **more):
    pass


USUAL = {"splits": None, "methods": (), "locations": True, "more": {}}


def test_a_remake_command_has_what_differs_from_the_defaults_and_no_local_path():
    given = {"splits": Path("/home/me/a.mat"), "methods": ["a", "b"], "locations": False}
    command = remake_command(import_things, "SOURCE", "DIR", **given, more={"eta": 0.5})
    assert shlex.join(command) == (
        "import things SOURCE DIR --splits SPLITS --method a --method b --no-locations "
        "--set eta=0.5"
    )
    plain = remake_command(import_things, "SOURCE", "DIR", **USUAL, device="cuda")
    assert tuple(plain) == ("import", "things", "SOURCE", "DIR")


def test_a_remake_command_cannot_forget_a_parameter():
    with pytest.raises(KeyError, match="methods"):
        remake_command(import_things, "SOURCE", "DIR", splits=None)

"""Bringing the JSON of an older manifest up to the present format, in memory."""

import re
from itertools import takewhile
from typing import Any

#: The revision of labels that format 1 wrote. No digest would do, since publishing without
#: photos changes every file's hash and must not make anything stale.
_FIRST_REVISION = ""
#: Sources that brought a class-attribute matrix of their own.
_WITH_MATRIX = ("cub", "xlsa")
#: Descriptions that counted rows without labels as labelled.
_MISCOUNTED_ROWS = re.compile(r"^[\d,]+ images, imported with the labels that came with them\.")
_MISCOUNTED_TRAIN = re.compile(r"from the labels that (\S+) gives to [\d,]+ train images")

#: Flags of formats 1 and 2 that are not their parameter's name.
_PARAMETERS = {"from": "source", "lambda": "signature_weight"}
#: Flags of format 1 that are settings of the method now.
_SETTINGS = ("locations", "keypoints", "unimodal", "schedule", "epochs", "steps", "eta")


def command_from_words(stored: Any) -> Any:
    """Formats 1 and 2 stored a command as the words of its line. Give the fields of a `Command`."""
    if not (isinstance(stored, list | tuple) and all(isinstance(word, str) for word in stored)):
        return stored
    start = list(takewhile(lambda word: not word.startswith("--"), stored))
    name = list(takewhile(str.islower, start))
    options: dict[str, Any] = {}
    words = list(stored[len(start) :])
    while words:
        flag = words.pop(0).removeprefix("--").replace("-", "_")
        value: Any = words.pop(0) if words and not words[0].startswith("--") else True
        if value is True and flag.startswith("no_"):
            flag, value = flag[3:], False
        if flag == "set":
            flag, _, value = str(value).partition("=")
            options.setdefault("settings", {})[flag] = value
        elif name == ["annotate"] and flag in (*_SETTINGS, "per_attribute"):
            options.setdefault("settings", {})[flag] = str(value)
        elif flag == "seen_groups":
            options[flag] = str(value).split(",")
        elif flag == "method" and name != ["annotate"]:
            options.setdefault("methods", []).append(value)
        elif (flag := _PARAMETERS.get(flag, flag)) in options:
            earlier = options[flag]
            options[flag] = [*(earlier if isinstance(earlier, list) else [earlier]), value]
        else:
            options[flag] = value
    return {"name": " ".join(name), "arguments": start[len(name) :], "options": options}


def from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """Record what each config and result was made from. Format 1 had no edits, so none is stale."""
    source = data["source"]
    source["description"] = _MISCOUNTED_ROWS.sub(
        "Imported from a folder of photos.", source["description"]
    )
    for name, config in data["configs"].items():
        made, parent = config["provenance"], config["provenance"]["parent"]
        made["description"] = _MISCOUNTED_TRAIN.sub(
            r"from the train labels of \1", made["description"]
        )
        if made["kind"] == "annotation":  # format 1 had no text model
            made["command"]["options"]["text_model"] = "none"
        config["inputs"] = {parent: _FIRST_REVISION} if parent else {}
        config["own_matrix"] = parent is None and source["kind"] in _WITH_MATRIX
        inputs = dict.fromkeys(("default", name), _FIRST_REVISION)
        config["result_origins"] = {
            evaluator: {
                key: {"command": _command(name, evaluator, key), "inputs": inputs} for key in result
            }
            for evaluator, result in config["results"].items()
        }
    return data


def _command(config: str, evaluator: str, key: str) -> list[str]:
    """Format 1 kept no command with a result. One with the default options has a plain key."""
    if evaluator == "audit":
        return ["audit", "DIR", "--config", config]
    command = ["evaluate", evaluator, "DIR", "--config", config]
    if evaluator in ("gzsl", "forest") and " " not in key:
        signatures = ["--signatures", "labels"] if evaluator == "gzsl" else []
        return [*command, "--method", key, "--protocol", "paper", *signatures]
    return command if evaluator == "attributes" else []

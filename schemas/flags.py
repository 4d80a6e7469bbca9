"""How functions and their parameters are spelled on the command line."""

#: Flags that are not their parameter's name with dashes.
_FLAGS = {
    "source": "from",
    "settings": "set",
    "methods": "method",
    "kinds": "kind",
    "passes": "pass",
    "signature_weight": "lambda",
    "list_file": "list",
}
#: Lists that are one word with commas. Other lists repeat their flag.
JOINED = {"seen_groups"}


def flag_of(parameter: str, repeats: bool = False) -> str:
    if parameter == "splits" and repeats:  # for the imports, `--splits` is one file
        return "--split"
    return f"--{_FLAGS.get(parameter, parameter.replace('_', '-'))}"


def command_words(function: str) -> tuple[str, ...]:
    """("export", "label-studio") for `export_label_studio`."""
    return tuple(function.replace("_", " ", 1).replace("_", "-").split())

"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

Directory = Annotated[Path, Argument(metavar="DIR", help="The dataset folder.")]
Readable = Annotated[str, Argument(metavar="DIR", help="A dataset folder or a Hub id.")]
ConfigName = Annotated[str, Option("--config", help="The config to read.")]
Seed = Annotated[int, Option(min=0, help="The random seed.")]
Workers = Annotated[
    int | None, Option(help="Worker processes.  [default: one per core, as memory allows]")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
Annotator = Annotated[
    str | None, Option("--config", help="An annotator's config. Needed if there are several.")
]
Device = Annotated[str, Option(help="Where networks run: auto, cpu, cuda, cuda:N or mps.")]
Vectors = Annotated[Path | None, Option(help="A word2vec or GloVe text file (le-plus, cge).")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over a Ray cluster, or `local`.")
]
Weights = Annotated[Path | None, Option(help="The backbone's weights as a .safetensors file.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output files that exist.")]
_SETS = "all, seen, novel, compound, or a file with a name on each line"
UnseenClasses = Annotated[
    Path | None, Option(metavar="FILE", help="The unseen classes, one name a line.")
]
Seeds = Annotated[int, Option(help="How many seeds to run, counting from --seed.")]
Attributes = Annotated[str, Option(metavar="SET", help=f"The attributes to use: {_SETS}.")]
Backbone = Annotated[
    str | None,
    Option(help="A timm model or Hub id. By default imported features, else DINOv2-small."),
]
Configs = Annotated[list[str] | None, Option("--config", help="Only this config. May be repeated.")]
WithImages = Annotated[
    bool, Option("--with-images", help="Include imported photos, which stay out by default.")
]
Repo = Annotated[str, Argument(metavar="USER/REPO", help="The dataset's id on the Hub.")]
NewFolder = Annotated[Path, Argument(metavar="OUT", help="A new or empty folder.")]
TextModel = Annotated[
    str,
    Option(help="The vision-language model: auto (SigLIP 2 where it helps), none, or a Hub id."),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of the method. May be repeated."),
]


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    """The values of `--set`."""
    settings: dict[str, str] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not (key and equals):
            raise BadParameter(f"give KEY=VALUE, not {pair!r}", param_hint="--set")
        if settings.setdefault(key, value) != value:
            raise BadParameter(f"{key} has two values", param_hint="--set")
    return settings


def without_json(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's `locals()`, as the arguments of its function."""
    return {name: value for name, value in arguments.items() if name != "json"}


def parse_groups(text: str) -> list[int]:
    """The value of `--seen-groups`."""
    try:
        return [int(group) for group in text.replace(",", " ").split()]
    except ValueError:
        raise BadParameter("give numbers, such as 1,2", param_hint="--seen-groups") from None

"""The card's lines for loading a dataset and training on it, which need nothing of this package."""

import json
from collections.abc import Iterator

from ..folder.answer_column import AnswerColumn
from ..folder.signatures import IMAGES_FILE, SIGNATURES_FILE
from ..schemas.columns import ANSWERS
from ..schemas.manifest import Config, Manifest
from ..schemas.questions import Question
from .markdown import code
from .results import lacks_photos

_LOCAL = "path/to/this/folder"
_RESIZE = """\
from torchvision.transforms import v2

prepare = v2.Compose([v2.Resize((224, 224)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
"""
_TRAIN = """\
rows = rows.filter(lambda answers: answers[question] in options, input_columns="answers")

def collate(batch):
    images = torch.stack([prepare(row["image"]) for row in batch])
    return images, torch.tensor([options.index(row["answers"][question]) for row in batch])

loader = torch.utils.data.DataLoader(rows, batch_size=64, shuffle=True, collate_fn=collate)
model = torchvision.models.resnet18(num_classes=len(options))
optimizer = torch.optim.AdamW(model.parameters())
for images, targets in loader:
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), targets).backward()
    optimizer.step()"""
_TABLE = """\
import pandas as pd

table = pd.DataFrame(list(data["{split}"]["answers"]), index=list(data["{split}"]["id"]))"""


def examples(manifest: Manifest, repo: str | None) -> Iterator[str]:
    """Paragraphs whose Python blocks run in order. `repo` is the Hub id, if there is one."""
    if not manifest.configs:
        return
    name = next(iter(manifest.configs)) if manifest.zero_shot else _config_to_train(manifest)
    config = manifest.configs[name]
    if manifest.photo_folders:
        config = config.replace(columns=[column for column in config.columns if column != "image"])
    where, split = json.dumps(repo or _LOCAL), next(iter(config.splits), "train")
    question = None if manifest.zero_shot else _question_to_train(manifest, name)
    columns = ["id", "image", *["label"] * manifest.source.classified]
    columns = [*(c for c in columns if c in config.columns), ANSWERS if question else "attributes"]
    shown = [f'row["{column}"]' for column in columns]
    yield "## Load it"
    yield code(
        "from datasets import load_dataset\n\n"
        f'data = load_dataset({where}, "{name}")\n'
        f'row = data["{split}"][0]\n'
        f"print({', '.join(shown)})",
        "python",
    )
    if any(not record.seen for record in manifest.classes):
        yield "`train` and `test_seen` hold the seen classes, and `test_unseen` the others."
    elif "test_seen" in config.splits:
        yield "`test_seen` is the test split."
    named = "photo" if manifest.of_objects else "file_name"
    if manifest.of_objects:
        yield (
            "Each row is an object, in the `bbox` of its `photo`. All objects of a photo are in "
            "one split."
        )
    if manifest.photo_folders:
        yield (
            f"This folder links to its photos, so these rows have only their `{named}`. "
            "`dataset_factory.Folder.open(DIR).to_datasets()` gives them with an `image`."
        )
    elif lacks_photos(config):
        yield (
            f"The photos are not included: rows name them by `{named}`. With your own copy of "
            "them, this makes a dataset folder that has an `image` column:"
        )
        yield code(f"dataset-factory join {repo or _LOCAL} PHOTOS DIR", "sh")
    if question and "image" in config.columns:
        yield from _one_question(question, split)
    else:
        yield from _data_loader(config, split)
    if question:
        yield "### As a table"
        yield code(_TABLE.format(split=split), "python")
        return
    yield from _names(name, split, where if repo else None)
    if len(manifest.classes) > 1:
        yield from _signatures(manifest, name)


def _config_to_train(manifest: Manifest) -> str:
    """What `fill` made, if anything. Else the given answers, or without any, a model's."""
    configs = manifest.configs
    labelled = [name for name, c in configs.items() if not c.counts or c.counts.known]
    filled = [name for name in labelled if configs[name].provenance.kind == "fill"]
    return [*filled, *labelled, *configs][0]


def _question_to_train(manifest: Manifest, config: str) -> Question | None:
    """The first question that has one answer a photo, by preference one with options."""
    questions = (
        manifest.vocabulary_of(config).questions if AnswerColumn.of(manifest, config) else ()
    )
    single = [question for question in questions if question.kind != "any"]
    return min(single, key=lambda question: question.kind != "one", default=None)


def _one_question(question: Question, split: str) -> Iterator[str]:
    name, options = (json.dumps(t, ensure_ascii=False) for t in (question.name, question.options))
    chosen = f'question = {name}\noptions = {options}\nrows = data["{split}"]\n'
    yield "### Train on one question"
    yield "This leaves out the photos that have no answer to it, or that it is not for."
    yield code(f"import torch\nimport torchvision\n{_RESIZE}\n{chosen}{_TRAIN}", "python")


def _data_loader(config: Config, split: str) -> Iterator[str]:
    columns = [c for c in ("features", "label", "attributes") if c in config.columns]
    pictured = "image" in config.columns
    lines = [
        "import torch",
        _RESIZE if pictured else "",
        "def collate(rows):",
        "    batch = {key: torch.tensor([row[key] for row in rows]) for key in columns}",
    ]
    if pictured:
        lines.append('    batch["image"] = torch.stack([prepare(row["image"]) for row in rows])')
    lines += [
        "    return batch\n",
        f"columns = {json.dumps(columns)}",
        "loader = torch.utils.data.DataLoader(",
        f'    data["{split}"], batch_size=64, shuffle=True, collate_fn=collate',
        ")",
        "batch = next(iter(loader))",
        'known = batch["attributes"] >= 0  # -1 is unknown: leave it out of the loss',
    ]
    yield "### PyTorch"
    yield "Columns such as `locations` differ in length from row to row, so a batch picks its own."
    yield code("\n".join(lines), "python")


def _names(config: str, split: str, repo: str | None) -> Iterator[str]:
    if repo:
        imports = "from huggingface_hub import snapshot_download\n"
        root = (
            f'small = ["manifest.json", "*.csv"]\n'
            f'root = Path(snapshot_download({repo}, repo_type="dataset", allow_patterns=small))'
        )
    else:
        imports, root = "", f'root = Path("{_LOCAL}")'
    yield "### Attribute names, and pandas"
    yield code(
        f"import json\nfrom pathlib import Path\n\nimport pandas as pd\n{imports}\n{root}\n"
        'configs = json.loads((root / "manifest.json").read_bytes())["configs"]\n'
        f'names = configs["{config}"]["attributes"]\n\n'
        f'rows = data["{split}"].select_columns(["id", "attributes"]).to_pandas()\n'
        'labels = pd.DataFrame(list(rows["attributes"]), index=rows["id"], columns=names)',
        "python",
    )


def _signatures(manifest: Manifest, first: str) -> Iterator[str]:
    scored = [name for name, config in manifest.configs.items() if SIGNATURES_FILE in config.extras]
    lines = [
        f'matrix = pd.read_csv(root / configs["{first}"]["class_matrix"]["path"], index_col=0)'
    ]
    yield "### Class signatures"
    yield (
        "Every config has a class-attribute matrix. Row `i` is the class whose `label` is `i`, and "
        "the columns are the config's attributes."
    )
    if scored:
        yield (
            "A config with scores also has signatures, laid out alike: each class's mean logit, "
            "standardised over the seen classes. For a test without a leak, leave out the "
            "`test_unseen` images that went into them."
        )
        lines += [
            f'extras = configs["{scored[0]}"]["extras"]',
            f'signatures = pd.read_csv(root / extras["{SIGNATURES_FILE}"]["path"], index_col=0)',
            f'used = pd.read_csv(root / extras["{IMAGES_FILE}"]["path"], converters={{"id": str}})',
        ]
    yield code("\n".join(lines), "python")

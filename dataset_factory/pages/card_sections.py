"""The generated sections of a dataset card, as Markdown."""

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa

from ..schemas.columns import COLUMNS, IMAGE, in_order
from ..schemas.manifest import Manifest
from . import results
from .markdown import code, table, text
from .sheet import SHEET

ZSLA_CITATION = (
    "Li, Chao, Huang, Chen and Chiu. Make an Omelette with Breaking Eggs: Zero-Shot Learning for "
    "Novel Attribute Synthesis. NeurIPS 2022. arXiv:2111.14182."
)
FOREST_CITATION = (
    "Jayaraman and Grauman. Zero-Shot Recognition with Unreliable Attributes. NIPS 2014."
)
#: Longer lists of names are left to the manifest.
_MOST_NAMES = 1000


def sections(manifest: Manifest, repo: str | None) -> dict[str, str]:
    """Each section by name, in order. One with nothing to say is empty, and keeps its place."""
    found = {
        "summary": _summary(manifest),
        "loading": _loading(manifest, repo),
        "configs": _configs(manifest),
        "quality": _tables(results.quality_tables(manifest)),
        "evaluators": _tables(results.evaluator_tables(manifest)),
        "sweep": _sweep(manifest),
        "columns": _columns(manifest),
        "vocabulary": _vocabulary(manifest),
        "citations": _citations(manifest),
    }
    return {name: "\n\n".join(paragraphs) for name, paragraphs in found.items()}


def _summary(manifest: Manifest) -> Iterator[str]:
    vocabulary, unseen = manifest.vocabulary, sum(not c.seen for c in manifest.classes)
    yield f"# {text(manifest.source.title)}"
    yield text(manifest.source.description)
    classes = f" of {len(manifest.classes):,} classes ({unseen:,} unseen)"
    yield (
        f"An attribute dataset for zero-shot learning, made with dataset-factory: "
        f"{results.row_count(manifest):,} images{classes * manifest.source.classified}, with "
        f"{len(vocabulary.attributes):,} attributes ({len(vocabulary.seen):,} seen, "
        f"{len(vocabulary.novel):,} novel)."
    )
    if sheet := manifest.assets.get(SHEET):
        yield f"![A sample of the images]({sheet.path})"


def _loading(manifest: Manifest, repo: str | None) -> Iterator[str]:
    if not manifest.configs:
        return
    name, config = next(iter(manifest.configs.items()))
    where, split = repo or "path/to/this/folder", next(iter(config.splits), "train")
    shown = [f'row["{c}"]' for c in ("id", "image", "label", "attributes") if c in config.columns]
    yield "## Load it"
    yield code(
        "from datasets import load_dataset\n\n"
        f'data = load_dataset({json.dumps(where)}, "{name}")\n'
        f'row = data["{split}"][0]\n'
        f"print({', '.join(shown)})",
        "python",
    )
    yield (
        "`train` and `test_seen` hold the seen classes, and `test_unseen` the others. In "
        "`manifest.json`, each config's `attributes` names the entries of its `attributes` "
        "column, and `class_matrix` is the path of its class-attribute matrix."
    )
    if results.lacks_photos(config):
        yield (
            "The photos are not included: rows name them by `file_name`. With your own copy of "
            "them, this makes a dataset folder that has an `image` column:"
        )
        yield code(f"dataset-factory join {where} PHOTOS DIR", "sh")


def _configs(manifest: Manifest) -> Iterator[str]:
    yield from _tables([results.config_table(manifest)])
    yield results.WALR
    for name, config in manifest.configs.items():
        yield f"### {text(name)}"
        yield text(config.provenance.description)
        if line := results.command(config):
            yield code(line, "sh")


def _tables(tables: Iterable[results.Table]) -> Iterator[str]:
    for found in tables:
        yield from (f"## {found.title}", found.note, table(found.header, found.rows))


def _sweep(manifest: Manifest) -> Iterator[str]:
    if found := results.sweep_table(manifest):
        yield from _tables([found])
        if plot := manifest.assets.get("sweep"):
            yield f"![Label quality against WALR, with 95% bands]({plot.path})"


def _columns(manifest: Manifest) -> Iterator[str]:
    rows = []
    for name in in_order({c for config in manifest.configs.values() for c in config.columns}):
        having = [n for n, config in manifest.configs.items() if name in config.columns]
        where = "all" if len(having) == len(manifest.configs) else ", ".join(having)
        kind = "class label" if name == "label" else _kind(COLUMNS[name].type)
        rows.append([name, kind, COLUMNS[name].description, where])
    yield "## Columns"
    yield table(["column", "type", "meaning", "configs"], rows)


def _kind(kind: pa.DataType) -> str:
    if kind == IMAGE:
        return "image"
    if pa.types.is_struct(kind):
        return f"{{{', '.join(field.name for field in kind)}}}"
    return f"list of {_kind(kind.value_type)}" if pa.types.is_list(kind) else str(kind)


def _vocabulary(manifest: Manifest) -> Iterator[str]:
    vocabulary = manifest.vocabulary
    classes = manifest.classes if manifest.source.classified else ()
    lists = {
        "Seen attributes": vocabulary.seen,
        "Novel attributes": vocabulary.novel,
        "Other attributes": [a.name for a in vocabulary.attributes if not (a.seen or a.compound)],
        "Keypoints, in order": vocabulary.keypoints,
        "Seen classes": [c.name for c in classes if c.seen],
        "Unseen classes": [c.name for c in classes if not c.seen],
    }
    yield "## Attributes and classes"
    yield (
        "An annotator may train on the labels of seen attributes. Novel attributes are new pairs "
        "of an adjective and a part, whose detectors it must synthesize."
    )
    for title, names in lists.items():
        if names:
            more = " … The rest are in `manifest.json`." * (len(names) > _MOST_NAMES)
            yield f"<details><summary>{title} ({len(names):,})</summary>"
            yield " · ".join(map(text, names[:_MOST_NAMES])) + more
            yield "</details>"


def _citations(manifest: Manifest) -> Iterator[str]:
    cited = [ZSLA_CITATION, *manifest.source.citations]
    if any("forest" in config.results for config in manifest.configs.values()):
        cited.append(FOREST_CITATION)
    yield "## Citations"
    yield "The sources of the data, and of the methods behind its labels and scores:"
    yield "\n".join(f"- {text(citation)}" for citation in cited)

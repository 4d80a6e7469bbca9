"""The generated sections of a dataset card, as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from ..folder.layout import SHEET
from ..schemas.columns import COLUMNS, IMAGE, in_order
from ..schemas.errors import counted
from ..schemas.manifest import DEFAULT, Manifest
from . import results
from .card_examples import examples
from .markdown import code, table, text

ZSLA_CITATION = (
    "Li, Chao, Huang, Chen and Chiu. Make an Omelette with Breaking Eggs: Zero-Shot Learning for "
    "Novel Attribute Synthesis. NeurIPS 2022. arXiv:2111.14182."
)
FOREST_CITATION = (
    "Jayaraman and Grauman. Zero-Shot Recognition with Unreliable Attributes. NIPS 2014."
)
#: Longer lists of names are left to the manifest.
_MOST_NAMES = 1000
_MOST_EDITS = 20


def sections(manifest: Manifest, repo: str | None) -> dict[str, str]:
    """Each section by name, in order. One with nothing to say is empty, and keeps its place."""
    found = {
        "summary": _summary(manifest),
        "loading": examples(manifest, repo),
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
    vocabulary, rows = manifest.vocabulary, results.row_count(manifest)
    images = counted(rows, "image")
    if manifest.source.classified:
        unseen = sum(not c.seen for c in manifest.classes)
        images += f" of {counted(len(manifest.classes), 'class', 'classes')} ({unseen:,} unseen)"
    summary = (
        f"An attribute dataset for zero-shot learning, made with dataset-factory: {images}, with "
        f"{counted(len(vocabulary.attributes), 'attribute')} ({len(vocabulary.seen):,} seen, "
        f"{len(vocabulary.novel):,} novel)."
    )
    counts = manifest.configs[DEFAULT].counts if DEFAULT in manifest.configs else None
    if counts and (labelled := sum(counts.labelled_rows.values())) < rows:
        summary += f" The source labels cover {labelled:,} of the images."
    yield from (f"# {text(manifest.source.title)}", text(manifest.source.description), summary)
    if manifest.copies:
        yield (
            f"**Copies across splits:** the same photo is in more than one split in "
            f"{counted(len(manifest.copies), 'case')}, which flatters test results. `copies` in "
            "`manifest.json` has their ids."
        )
    if sheet := manifest.assets.get(SHEET):
        yield f"![A sample of the images]({sheet.path})"


def _configs(manifest: Manifest) -> Iterator[str]:
    if manifest.configs:
        yield from _tables([results.without_empty_columns(results.config_table(manifest))])
    if any(config.provenance.kind == "noise" for config in manifest.configs.values()):
        yield results.WALR
    stale = manifest.stale_configs
    for name, config in manifest.configs.items():
        yield f"### {text(name)}"
        if name in stale:
            yield f"**Stale:** {text(stale[name])}. `dataset-factory refresh DIR` remakes it."
        yield text(config.provenance.description)
        if reason := config.provenance.settings.get("no_estimate"):
            yield f"There is no estimate of its quality. {text(reason)}"
        if line := results.command(config):
            yield code(line, "sh")
    yield from _label_counts(manifest)
    yield from _history(manifest)


def _label_counts(manifest: Manifest) -> Iterator[str]:
    rows = []
    for name, config in manifest.configs.items():
        if counts := config.counts:
            labelled, cells = (
                counts.labelled_rows,
                sum(config.rows.values()) * len(config.attributes),
            )
            images = sum(labelled.values()), labelled.get("train", 0)
            labels = (
                counts.known - counts.model,
                counts.model,
                counts.reviewed,
                cells - counts.known,
            )
            rows.append([name, *(f"{number:,}" for number in (*images, *labels))])
    if rows:
        yield "## Label counts"
        yield (
            "A label is one attribute of one image. Given labels came from the source, an edit or "
            "a file. Reviewed ones are among them, and were set or accepted in "
            "`dataset-factory review`."
        )
        header = ["labelled images", "of them in train", "given", "by a model", "reviewed"]
        yield table(["config", *header, "unknown"], rows)


def _history(manifest: Manifest) -> Iterator[str]:
    if not (history := manifest.history):
        return
    kinds = Counter(entry.kind for entry in history)
    summary = (
        f"{counted(len(history), 'edit')} since the dataset was made "
        f"({', '.join(f'{kind}: {count:,}' for kind, count in kinds.items())})."
    )
    if len(history) > _MOST_EDITS:
        summary += f" These are the last {_MOST_EDITS}, and `manifest.json` has all."
    rows = [[entry.time[:10], entry.summary] for entry in history[-_MOST_EDITS:]]
    yield from ("## History", summary, table(["date", "edit"], rows))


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
    if files := manifest.source_files:
        links = ", ".join(f"[{text(role)}]({file.path})" for role, file in files.items())
        yield f"These files are stored too, so that each scene renders again: {links}."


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
            yield from _folded(title, len(names), _names(names))
    if groups := vocabulary.one_of:
        yield "An image has exactly one attribute of each `one_of` group."
        lines = (f"- {_names(group)}" for group in groups)
        yield from _folded("Groups", len(groups), "\n".join(lines))


def _folded(title: str, count: int, content: str) -> Iterator[str]:
    yield from (f"<details><summary>{title} ({count:,})</summary>", content, "</details>")


def _names(names: Sequence[str]) -> str:
    shown = " · ".join(map(text, names[:_MOST_NAMES]))
    return shown if len(names) <= _MOST_NAMES else f"{shown} … The rest are in `manifest.json`."


def _citations(manifest: Manifest) -> Iterator[str]:
    cited = [ZSLA_CITATION, *manifest.source.citations]
    if any("forest" in config.results for config in manifest.configs.values()):
        cited.append(FOREST_CITATION)
    yield "## Citations"
    yield "The sources of the data, and of the methods behind its labels and scores:"
    yield "\n".join(f"- {text(citation)}" for citation in cited)

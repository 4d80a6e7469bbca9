"""The generated sections of a dataset card, as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from ..folder.answer_column import AnswerColumn
from ..folder.layout import SHEET
from ..schemas.columns import ANSWERS, COLUMNS, IMAGE, Column, in_order, kept_type
from ..schemas.errors import counted
from ..schemas.manifest import DEFAULT, Manifest
from ..schemas.questions import NOT_APPLICABLE
from ..schemas.vocabulary import Vocabulary
from . import quality, results
from .card_examples import examples
from .markdown import code, table, text
from .question_view import rule_of

ZSLA_CITATION = (
    "Li, Chao, Huang, Chen and Chiu. Make an Omelette with Breaking Eggs: Zero-Shot Learning for "
    "Novel Attribute Synthesis. NeurIPS 2022. arXiv:2111.14182."
)
FOREST_CITATION = (
    "Jayaraman and Grauman. Zero-Shot Recognition with Unreliable Attributes. NIPS 2014."
)
_ANSWERS = "Each question's answer in words, or null where it is unknown."
#: Longer lists of names are left to the manifest.
_MOST_NAMES = 1000
_MOST_EDITS = 20


def sections(manifest: Manifest, repo: str | None) -> dict[str, str]:
    """Each section by name, in order. One with nothing to say is empty, and keeps its place."""
    found = {
        "summary": _summary(manifest),
        "loading": examples(manifest, repo),
        "configs": _configs(manifest),
        "quality": _tables(quality.tables(manifest)),
        "evaluators": _tables(results.evaluator_tables(manifest)),
        "sweep": _sweep(manifest),
        "columns": _columns(manifest),
        "vocabulary": _vocabulary(manifest),
        "citations": _citations(manifest),
    }
    return {name: "\n\n".join(paragraphs) for name, paragraphs in found.items()}


def _summary(manifest: Manifest) -> Iterator[str]:
    rows = manifest.row_count
    kind = "An attribute dataset for zero-shot learning, made" if manifest.zero_shot else "Made"
    summary = f"{kind} with dataset-factory: {manifest.contents}."
    counts = manifest.configs[DEFAULT].counts if DEFAULT in manifest.configs else None
    if counts and (labelled := sum(counts.labelled_rows.values())) < rows:
        summary += f" There are given labels for {labelled:,} of the photos."
    yield from (f"# {text(manifest.source.title)}", text(manifest.source.description), summary)
    for names, sentence in quality.sentences(manifest):
        yield f"**{text(names)}:** {text(sentence)}"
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
        yield from _tables([results.config_table(manifest)])
    if any(config.provenance.kind == "noise" for config in manifest.configs.values()):
        yield results.WALR
    stale = manifest.stale_configs
    for name, config in manifest.configs.items():
        yield f"### {text(name)}"
        if name in stale:
            yield f"**Stale:** {text(stale[name])}. `dataset-factory refresh DIR` remakes it."
        yield text(config.provenance.description)
        if line := str(config.provenance.command):
            yield code(line, "sh")
    yield from _label_counts(manifest)
    yield from _history(manifest)


def _label_counts(manifest: Manifest) -> Iterator[str]:
    """Of answers to questions, unless the dataset speaks of attributes or never counted them."""
    counted_ones = {name: c.counts for name, c in manifest.configs.items() if c.counts}
    answers = not manifest.zero_shot and all(c.answers is not None for c in counted_ones.values())
    rows = []
    for name, counts in counted_ones.items():
        vocabulary, labelled = manifest.vocabulary_of(name), counts.labelled_rows
        known, model, reviewed = counts.known, counts.model, counts.reviewed
        if answers:
            known, model, reviewed = (
                counts.answers or 0,
                counts.model_answers,
                counts.reviewed_answers,
            )
        width = len(vocabulary.questions if answers else vocabulary.attributes)
        unknown = sum(manifest.configs[name].rows.values()) * width - known
        photos = sum(labelled.values()), labelled.get("train", 0)
        rows.append([name, *(f"{n:,}" for n in (*photos, known - model, model, reviewed, unknown))])
    if rows:
        yield "## Answer counts" if answers else "## Label counts"
        unit = (
            "An answer is to one question about one photo."
            if answers
            else "A label is one attribute of one image."
        )
        yield (
            f"{unit} Given ones came from the source, an edit or a file. Reviewed ones are among "
            "them, and were set or accepted in `dataset-factory review`."
        )
        header = ["labelled photos" if answers else "labelled images", "of them in train", "given"]
        yield table(["config", *header, "by a model", "reviewed", "unknown"], rows)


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
        yield from (f"## {text(found.title)}", found.note, table(found.header, found.rows))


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
        column = COLUMNS.get(name) or Column(kept_type(manifest.kept[name]), "As in the source.")
        kind, meaning = _kind(column.type), column.description
        if name == "image" and manifest.of_objects:
            meaning = "The object, cut out of its photo."
        if name == "image" and manifest.photo_folders:
            meaning += " Photos are only linked, so the stored rows lack this column."
        if name == "label" and not manifest.source.classified:
            meaning = "Not used: it is 0 in every row."
        if name == "attributes" and (
            worded := [n for n in manifest.configs if AnswerColumn.of(manifest, n)]
        ):
            within = "all" if len(worded) == len(manifest.configs) else ", ".join(worded)
            rows.append([ANSWERS, "a text for each question", _ANSWERS, within])
        rows.append([name, kind, meaning, where])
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
    lists: dict[str, Sequence[str]] = {"Classes": [record.name for record in classes]}
    if manifest.zero_shot:
        yield "## Attributes and classes" if classes else "## Attributes"
        yield (
            "An annotator may train on the labels of seen attributes. Novel attributes are new "
            "pairs of an adjective and a part, whose detectors it must synthesize."
        )
        lists = {
            "Seen attributes": vocabulary.seen,
            "Novel attributes": vocabulary.novel,
            "Other attributes": [
                a.name for a in vocabulary.attributes if not (a.seen or a.compound)
            ],
            "Seen classes": [record.name for record in classes if record.seen],
            "Unseen classes": [record.name for record in classes if not record.seen],
        }
    else:
        yield from _questions(vocabulary)
    for title, names in {**lists, "Keypoints, in order": vocabulary.keypoints}.items():
        if names:
            yield from _folded(title, len(names), _names(names))
    if manifest.zero_shot:
        yield from _questions(vocabulary)


def _questions(vocabulary: Vocabulary) -> Iterator[str]:
    yield "## Questions"
    if vocabulary.subject:
        yield f"Each photo shows {text(vocabulary.subject)}."
    lines = []
    for question in vocabulary.questions[:_MOST_NAMES]:
        line = f"- **{text(question.name)}** ({text(rule_of(question))})"
        if question.descriptions:
            lines.append(line)
            for option in question.options[:_MOST_NAMES]:
                meaning = question.descriptions.get(option)
                lines.append(f"  - {text(option)}" + (f": {text(meaning)}" if meaning else ""))
        else:
            lines.append(
                line if question.kind == "yes_no" else f"{line}: {_names(question.options)}"
            )
    yield "\n".join(lines)
    if len(vocabulary.questions) > _MOST_NAMES:
        yield "The other questions are in `manifest.json`."
    if vocabulary.only_for:
        yield f"A photo that a question is not for has the answer `{NOT_APPLICABLE}`."


def _folded(title: str, count: int, content: str) -> Iterator[str]:
    yield from (f"<details><summary>{title} ({count:,})</summary>", content, "</details>")


def _names(names: Sequence[str]) -> str:
    shown = " · ".join(map(text, names[:_MOST_NAMES]))
    return shown if len(names) <= _MOST_NAMES else f"{shown} … The rest are in `manifest.json`."


def _citations(manifest: Manifest) -> Iterator[str]:
    methods = (config.provenance.settings.get("method") for config in manifest.configs.values())
    uses_zsla = manifest.zero_shot or "zsla" in methods
    cited = [*([ZSLA_CITATION] if uses_zsla else []), *manifest.source.citations]
    if any("forest" in config.results for config in manifest.configs.values()):
        cited.append(FOREST_CITATION)
    if not cited:
        return
    yield "## Citations"
    yield "The sources of the data, and of the methods behind its labels and scores:"
    yield "\n".join(f"- {text(citation)}" for citation in cited)

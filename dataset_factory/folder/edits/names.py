"""Renaming attributes or a class, wherever their names stand. No label changes.

Revisions stay as they are, so that nothing goes stale.
"""

import json
from collections.abc import Mapping

import safetensors.numpy

from ...schemas.revising import renamed
from ...schemas.vocabulary import Vocabulary
from ..annotated import ANNOTATOR_FILE, annotator_header
from ..editor import Editor
from ..sample import follow_names
from .rewriting import follow_rows, rewrite
from .vocabulary import is_designed


def rename_class(editor: Editor, old: str, new: str) -> None:
    manifest = editor.manifest
    classes = [c.replace(name=new) if c.name == old else c for c in manifest.classes]
    editor.manifest = manifest.replace(classes=classes)
    rewrite(editor, manifest.configs, lambda table: table)  # each shard lists the class names
    for name in manifest.configs:
        follow_rows(editor, name)


def rename_attributes(editor: Editor, names: Mapping[str, str]) -> None:
    """`names` maps old names to new ones."""
    manifest = editor.manifest

    def new(name: str) -> str:
        return names.get(name, name)

    editor.manifest = manifest.replace(
        vocabulary=renamed(manifest.vocabulary, names, is_designed(editor.folder)),
        configs={name: config.renamed(new) for name, config in manifest.configs.items()},
    )
    follow_names(editor, new)
    for name, config in manifest.configs.items():
        follow_rows(editor, name)
        if ANNOTATOR_FILE in config.extras and not names.keys().isdisjoint(config.attributes):
            _rename_in_annotator(editor, name, names)


def _rename_in_annotator(editor: Editor, config: str, names: Mapping[str, str]) -> None:
    path = editor.folder.path(editor.manifest.config(config).extras[ANNOTATOR_FILE])
    key, header = annotator_header(path)
    vocabulary = renamed(
        Vocabulary.model_validate(header["vocabulary"]), names, is_designed(editor.folder)
    )
    header["vocabulary"] = vocabulary.model_dump(mode="json")
    for group in header.get("at_most_one", ()):
        group[:] = [names.get(name, name) for name in group]
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":"))
    content = safetensors.numpy.save(safetensors.numpy.load_file(path), {key: text})
    if ":" in header["method"]:
        from ...annotators.own_methods import pass_on

        pass_on(path.read_bytes(), content)
    editor.put_extras(config, {ANNOTATOR_FILE: content})

"""Renaming an attribute or a class, wherever its name stands. No label changes."""

import json
from collections.abc import Callable

import safetensors.numpy

from ...schemas.manifest import Renaming
from ...schemas.vocabulary import Vocabulary
from ..annotated import ANNOTATOR_FILE, annotator_header
from ..editor import Editor
from ..sample import follow_names
from .rewriting import follow_rows, rewrite


def rename_everywhere(editor: Editor, renaming: Renaming) -> None:
    """Revisions stay as they are, so that nothing goes stale."""
    manifest, of_class = editor.manifest, renaming.kind == "class"

    def new(name: str) -> str:
        return renaming.new if name == renaming.old else name

    if of_class:
        classes = [record.replace(name=new(record.name)) for record in manifest.classes]
        editor.manifest = manifest.replace(classes=classes)
        rewrite(editor, manifest.configs, lambda table: table)  # each shard lists the class names
    else:
        editor.manifest = manifest.replace(
            vocabulary=_renamed(manifest.vocabulary, new),
            configs={name: config.renamed(new) for name, config in manifest.configs.items()},
        )
        follow_names(editor, new)
    for name, config in manifest.configs.items():
        follow_rows(editor, name)
        if ANNOTATOR_FILE in config.extras and not of_class and renaming.old in config.attributes:
            _rename_in_annotator(editor, name, new)


def _renamed(vocabulary: Vocabulary, new: Callable[[str], str]) -> Vocabulary:
    return vocabulary.replace(
        attributes=[a.replace(name=new(a.name)) for a in vocabulary.attributes],
        one_of=[list(map(new, group)) for group in vocabulary.one_of],
    )


def _rename_in_annotator(editor: Editor, config: str, new: Callable[[str], str]) -> None:
    path = editor.folder.path(editor.manifest.config(config).extras[ANNOTATOR_FILE])
    key, header = annotator_header(path)
    vocabulary = _renamed(Vocabulary.model_validate(header["vocabulary"]), new)
    header["vocabulary"] = vocabulary.model_dump(mode="json")
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":"))
    content = safetensors.numpy.save(safetensors.numpy.load_file(path), {key: text})
    if ":" in header["method"]:
        from ...annotators.own_methods import pass_on

        pass_on(path.read_bytes(), content)
    editor.put_extras(config, {ANNOTATOR_FILE: content})

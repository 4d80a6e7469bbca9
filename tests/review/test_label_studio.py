import json
from xml.etree import ElementTree

import numpy as np
import pytest

import dataset_factory as df
from dataset_factory.editing import edit
from dataset_factory.folder.edits.cells import Cell, set_cells
from support.annotating import image_files
from support.reviewing import LABELLED, MARKUP, MODELS, NAMES, ROWS, WRONG, labels_of


def exported(path, out, **options):
    df.export_label_studio(path, out, **options)
    return {task["data"]["id"]: task for task in json.loads((out / "tasks.json").read_bytes())}


def accept(tasks, file):
    """Write the export of a labeller who submits every prediction as it is."""
    answered = [
        {**task, "id": number, "annotations": [{"result": task["predictions"][0]["result"]}]}
        for number, task in enumerate(tasks, 1)
    ]
    file.write_text(json.dumps(answered))
    return file


def test_tasks_have_the_photos_and_only_choices_that_the_form_offers(discs, tmp_path):
    tasks, images = exported(discs, out := tmp_path / "out"), image_files(discs)
    assert len(tasks) == ROWS and sum("predictions" in t for t in tasks.values()) == LABELLED
    form = ElementTree.parse(out / "label-config.xml")
    offered = {c.get("name"): [o.get("value") for o in c] for c in form.iter("Choices")}
    assert list(offered.values()) == [list(NAMES[:3]), [MARKUP, "none of these"]]
    for row_id, task in tasks.items():
        assert (out / task["data"]["image"].partition("?d=")[2]).read_bytes() == images[row_id]
        for result in task.get("predictions", [{"result": ()}])[0]["result"]:
            assert set(result["value"]["choices"]) <= set(offered[result["from_name"]])
    with pytest.raises(df.DatasetFactoryError, match="not empty"):
        df.export_label_studio(discs, out)


def test_accepted_predictions_fill_the_gaps_and_keep_given_labels_and_points(discs, tmp_path):
    with edit(discs) as editor:
        set_cells(editor, [Cell("03", NAMES[0], 1, [(0.25, 0.5)])])
    df.annotate(discs, **MODELS)
    (tmp_path / "ids.txt").write_text(f"{WRONG}\n03\n30\n31\n")
    tasks = exported(discs, tmp_path / "out", list_file=tmp_path / "ids.txt")
    folder = df.Folder.open(discs)
    expected, model = folder.labels().attributes.copy(), folder.labels("factored")
    expected[30:32] = model.align(["30", "31"]).attributes
    df.relabel(discs, accept(tasks.values(), tmp_path / "answers.json"))
    after = df.Folder.open(discs).labels()
    np.testing.assert_array_equal(after.attributes, expected)
    assert after.locations.xy.tolist() == [[0.25, 0.5]] and labels_of(discs, WRONG)[1] == 1

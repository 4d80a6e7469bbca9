import sys

import numpy as np
import pytest

import dataset_factory as df
from dataset_factory.annotators.features.cache import FeatureCache, content_key
from dataset_factory.editing import edit
from dataset_factory.operations.curation.stored_commands import measurer, remaker
from dataset_factory.schemas.manifest import Origin, Provenance
from dataset_factory.schemas.remake import remake_command
from support.folders import answer, rows, visible


def test_stale_configs_and_results_are_made_as_they_would_be_anew(toy):
    df.annotate(toy, "score-noise", source="walr-0.3", name="guessed", eta=0.4, seed=2)
    df.fill(toy)
    df.evaluate_attributes(toy, "guessed")
    measured = df.Folder.open(toy).manifest.config("guessed").results
    edited = df.remove(toy, ["1-0", "1-1", "3-2"])
    assert edited.stale_configs == ("walr-0.3", "guessed", "filled")
    assert edited.stale_results == ("attributes of guessed",)
    files, planned = visible(toy), df.refresh(toy, dry_run=True)
    assert visible(toy) == files
    assert df.refresh(toy) == planned
    assert [item.result or item.config for item in planned.remade] == [
        *edited.stale_configs,
        "attributes",
    ]
    assert df.validate(toy).notes == ()
    assert df.Folder.open(toy).manifest.config("guessed").results not in ({}, measured)
    df.annotate(toy, "score-noise", source="walr-0.3", name="anew", eta=0.4, seed=2)
    assert rows(toy, "guessed") == rows(toy, "anew")
    assert df.refresh(toy).remade == []
    assert set(df.undo(toy).stale_configs) == {*edited.stale_configs, "anew"}
    assert df.validate(toy).valid


@pytest.mark.parametrize(
    "words",
    [
        "annotate DIR --method planted:Method",
        "annotate DIR --method zsla --weights OUT",
        "annotate DIR --backbone OUT",
        "annotate DIR --text-model ../model",
        "annotate DIR --method score-noise --ray local",
        "annotate DIR --path OUT",
        "annotate OUT",
        "remove DIR 3-3",
        "evaluate gzsl DIR --method planted:Method",
        "evaluate gzsl DIR --signatures OUT",
        "audit DIR --out OUT.csv",
        "evaluate forest DIR --save OUT",
    ],
)
def test_a_strangers_command_imports_and_writes_nothing(released, tmp_path, monkeypatch, words):
    (tmp_path / "planted.py").write_text("class Method: ...")
    monkeypatch.syspath_prepend(tmp_path)
    command = [word.replace("OUT", str(tmp_path / "out")) for word in words.split()]
    with edit(released) as editor:
        config = editor.manifest.config("factored")
        made = config.provenance.replace(command=command)
        editor.put_config("factored", config.replace(provenance=made, inputs={"default": "older"}))
        for evaluator in ("gzsl", "audit", "forest"):
            editor.put_result("default", evaluator, {"key": 1}, command=command)
        editor.put_config("default", editor.manifest.config("default").replace(revision="newer"))
        editor.put_config("walr-0.3", editor.manifest.config("walr-0.3").replace(inputs={}))
    files, found = visible(released), df.refresh(released)
    assert found.remade == []
    assert {"factored", "gzsl", "audit", "forest"} <= {i.result or i.config for i in found.left}
    assert "planted" not in sys.modules
    assert not list(tmp_path.glob("out*"))
    assert visible(released) == files


def test_a_result_without_a_command_goes_only_when_asked(toy):
    with edit(toy) as editor:
        editor.put_result("default", "sweep", {"runs": []})
    answer(toy, ("3-2", "red square", 0))
    assert [item.result for item in df.refresh(toy).left] == ["sweep"]
    assert [item.result for item in df.refresh(toy, drop=True).dropped] == ["sweep"]
    assert df.info(toy).configs["default"].results == ()


def test_a_stored_command_keeps_its_values_types():
    chosen = {"methods": ["dap", "roc"], "threshold": 0.5, "trees": 7, "flip": "cv", "seed": 3}
    arguments = {**df.evaluate_forest.__kwdefaults__, **chosen, "config": "007"}
    origin = Origin(command=remake_command(df.evaluate_forest, "DIR", **arguments))
    stored = Origin.model_validate_json(origin.model_dump_json()).command
    assert (stored.name, stored.options) == ("evaluate forest", {**chosen, "config": "007"})


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        (
            "evaluate forest DIR --config 007 --method dap --method roc --trees 7 --lambda 0.5",
            {"config": "007", "methods": ["dap", "roc"], "trees": 7, "signature_weight": 0.5},
        ),
        (
            "annotate DIR --from a --seen-groups 1,2 --all-attributes --no-locations --set b=c=d",
            {"source": "a", "seen_groups": [1, 2], "all_attributes": True}
            | {"settings": {"locations": "False", "b": "c=d"}, "name": "default", "device": "cpu"},
        ),
    ],
)
def test_the_words_that_older_formats_stored_become_arguments(toy, line, arguments):
    with edit(toy) as editor:
        made = Provenance(kind="annotation", description="", command=line.split())
        editor.put_config("default", editor.manifest.config("default").replace(provenance=made))
    folder = df.Folder.open(toy)
    if line.startswith("annotate"):
        assert remaker(folder, "default", "cpu").keywords == arguments
    else:
        assert measurer(folder, "forest", made.command, "cpu").keywords == arguments
        assert list(made.command) == line.split()


def test_purge_leaves_nothing_of_a_removed_photo(own):
    photos = [row["image"]["bytes"] for row in rows(own).values()]
    keys, cells = list(map(content_key, photos)), np.random.default_rng(0).random((24, 2, 2, 8))
    place = own / ".dataset-factory/features/backbone"
    FeatureCache(place).add(keys, cells)
    df.duplicates(own)
    df.remove(own, next(iter(rows(own))))

    def holding(content):
        return [path for path in own.rglob("*") if path.is_file() and content in path.read_bytes()]

    traces = [keys[0], cells[0].astype("<f2").tobytes()]
    assert all(map(holding, traces))
    assert list(own.glob(".dataset-factory/undo/*"))
    nothing = {"leftovers": 0, "others": (), "reports": ()}
    assert vars(df.purge(own)) == {"records": 1, "features": 1, **nothing}
    assert not any(map(holding, [*traces, photos[0]]))
    assert not list(own.glob(".dataset-factory/undo/*"))
    assert FeatureCache(place).missing(keys) == {keys[0]}
    with pytest.raises(df.DatasetFactoryError, match="purge"):
        df.undo(own)

import errno
from pathlib import Path

import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.hub.access import open_dataset
from dataset_factory.hub.names import HubId, hub_id
from dataset_factory.measuring.saving import record_result
from support.hub_samples import add_annotation, rows_of
from support.hub_store import Repo

REPO = "someone/shapes"


def test_what_counts_as_a_hub_id(tmp_path):
    (tmp_path / "runs").mkdir()
    assert hub_id(REPO) == HubId(REPO) and hub_id(f"{REPO}@v1.0") == HubId(REPO, "v1.0")
    assert hub_id("hf://datasets/runs/alpha") == HubId("runs/alpha")
    for path in (
        "runs/typo",
        "alpha",
        "./a/b",
        "../a",
        "~/a",
        "a/b/c",
        "a/b/",
        "a b/c",
        Path(REPO),
    ):
        assert hub_id(path) is None


@given(st.text(st.sampled_from("ab/.@-_"), max_size=12))
def test_an_absolute_path_is_never_a_hub_id(rest):
    assert hub_id(f"/{rest}") is None


def test_a_mistyped_name_says_where_it_was_sought(hub, tmp_path):
    (tmp_path / "runs").mkdir()
    with pytest.raises(DatasetFactoryError, match="does not exist"):
        api.info("runs/typo")
    assert not hub.calls
    with pytest.raises(DatasetFactoryError, match="not exist as a folder, nor as a dataset"):
        api.info("rnus/alpha")


def test_other_repositories_and_revisions_are_named(hub, toy):
    hub.repos["someone/else"] = Repo("someone/else")
    with pytest.raises(DatasetFactoryError, match="not published by dataset-factory"):
        api.info("someone/else")
    with pytest.raises(DatasetFactoryError, match="no such branch, tag or commit"):
        api.info("someone/else@v9")


def test_commands_read_a_hub_id_and_download_only_what_they_need(hub, full, tmp_path):
    api.publish(full, REPO)
    assert api.info(REPO) == api.info(full)
    assert not hub.seen("parquet")
    head = hub.repos[REPO].head
    scores = api.evaluate_attributes(REPO, config="guessed")
    assert not hub.seen("resolve.*walr") and hub.repos[REPO].head == head
    assert scores == api.evaluate_attributes(full, config="guessed")
    assert api.validate(REPO) == api.validate(full)
    assert api.report(REPO).path.resolve() == tmp_path / "shapes-report.html"
    assert not (tmp_path / "someone").exists()


def test_what_was_read_once_opens_offline(hub, full, monkeypatch):
    api.publish(full, REPO)
    ids = open_dataset(REPO).labels().ids
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.calls.clear()
    assert (open_dataset(REPO).labels().ids == ids).all() and not hub.calls
    with pytest.raises(DatasetFactoryError, match="not in the cache"):
        open_dataset(REPO).labels("guessed")


def test_pull_extend_and_publish_again(hub, toy, tmp_path, loaded):
    with (toy / "README.md").open("a") as card:
        card.write("\nOur own words.\n")
    api.publish(toy, REPO, license="mit")
    copy = tmp_path / "copy"
    api.pull(REPO, copy)
    assert api.validate(copy).valid and "Our own words." in (copy / "README.md").read_text()
    assert api.publish(copy, REPO).upload_bytes == 0
    api.noise(copy, 0.3)
    api.publish(copy, REPO)
    api.noise(toy, 0.3)
    assert loaded(REPO, "walr-0.3") == rows_of(toy, "walr-0.3")
    with pytest.raises(DatasetFactoryError, match="holds a dataset already"):
        api.pull(REPO, copy)


def test_pull_picks_configs_and_refuses_a_changed_file(hub, full, tmp_path):
    api.publish(full, REPO)
    assert list(api.pull(REPO, tmp_path / "part", config="walr-0.5").configs) == ["walr-0.5"]
    path = Folder.open(full).manifest.config("guessed").splits["train"][0].path
    repo = hub.repos[REPO]
    repo.commit({path: repo.files[path][::-1]})
    with pytest.raises(DatasetFactoryError, match="not the file that its manifest describes"):
        api.pull(REPO, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_results_are_merged_but_never_given_to_a_replaced_config(toy, capsys):
    add_annotation(toy, seed=1)
    measured = open_dataset(toy)
    record_result(toy, measured, "guessed", "gzsl", {"ale": {"zsl": 1}})
    record_result(toy, measured, "guessed", "gzsl", {"eszsl": {"zsl": 2}})
    assert list(open_dataset(toy).manifest.config("guessed").results["gzsl"]) == ["ale", "eszsl"]
    add_annotation(toy, seed=2)
    record_result(toy, measured, "guessed", "gzsl", {"ale": {"zsl": 1}})
    assert not open_dataset(toy).manifest.config("guessed").results
    assert "replaced meanwhile" in capsys.readouterr().err


def test_a_read_only_folder_fails_no_command(hub, toy, monkeypatch, capsys):
    def read_only(write):
        def refuse(path, *args, **options):
            if path.is_relative_to(toy):  # permissions would not stop root
                raise OSError(errno.EROFS, "Read-only file system")
            return write(path, *args, **options)

        return refuse

    for name in ("write_text", "write_bytes"):
        monkeypatch.setattr(Path, name, read_only(getattr(Path, name)))
    record_result(toy, open_dataset(toy), "default", "gzsl", {"ale": {"zsl": 1}})
    assert "Read-only file system" in capsys.readouterr().err
    assert api.publish(toy, REPO).upload_bytes

import json
import os
import tempfile
from unittest.mock import Mock

import pytest
from huggingface_hub import DatasetCard, constants

import dataset_factory as api
from dataset_factory import DatasetFactoryError, Folder
from dataset_factory.hub import staging
from support import cli
from support.hub_routes import TOKEN
from support.hub_samples import add_annotation, rows_of
from support.hub_store import Repo
from support.toy import make_toy

REPO = "someone/shapes"


def uploads(result):
    return {file.path for file in result.files if file.action == "upload"}


def published_card(hub):
    return DatasetCard(hub.repos[REPO].files["README.md"].decode())


def published_configs(hub):
    return list(json.loads(hub.repos[REPO].files["manifest.json"])["configs"])


@pytest.mark.parametrize("streaming", [False, True])
def test_the_hub_gives_the_rows_of_the_folder(hub, full, loaded, streaming):
    result = api.publish(full, REPO)
    assert result.commit == hub.repos[REPO].head
    for config in ("default", "walr-0.5", "guessed"):
        assert loaded(REPO, config, streaming=streaming) == rows_of(full, config)


def test_only_the_manifests_files_go_up_in_one_commit_without_secrets(hub, full, tmp_path):
    (full / "notes.txt").write_text("private")
    (full / ".dataset-factory" / "features.npy").write_bytes(b"cache")
    api.report(full)
    api.publish(full, REPO)
    repo = hub.repos[REPO]
    assert len(repo.commits) == 2
    listed = Folder.open(full).manifest.files
    assert set(repo.files) == {".gitattributes", "README.md", "manifest.json", *listed}
    sent = b"".join([*(call.body for call in hub.calls), *repo.files.values()])
    for secret in (TOKEN, str(tmp_path), str(tmp_path.parent), ".dataset-factory"):
        assert secret.encode() not in sent


def test_an_unchanged_folder_uploads_nothing_and_a_variant_only_its_own_files(hub, toy):
    api.publish(toy, REPO)
    hub.calls.clear()
    assert api.publish(toy, REPO).upload_bytes == 0
    assert not hub.seen("POST|PUT")
    api.noise(toy, 0.3)
    config = Folder.open(toy).manifest.config("walr-0.3")
    own = {config.splits["train"][0].path, config.class_matrix.path}
    assert uploads(api.publish(toy, REPO)) == {"README.md", "manifest.json", *own}
    assert 0 < hub.uploaded() < config.splits["train"][0].size + 1000


def test_a_changed_config_is_never_read_stale(hub, toy, loaded):
    for seed in (1, 2):
        add_annotation(toy, seed=seed)
        result = api.publish(toy, REPO)
        expected = rows_of(toy, "guessed")
        assert loaded(toy, "guessed") == loaded(REPO, "guessed") == expected
        assert loaded(REPO, "guessed", streaming=True) == expected
    gone = {file.path for file in result.files if file.action == "delete"}
    assert gone and not gone & set(hub.repos[REPO].files)


def test_repositories_are_private_until_asked_otherwise(hub, toy, monkeypatch):
    assert not api.publish(toy, REPO).public and hub.repos[REPO].private
    assert api.publish(toy, REPO, public=True).public and not hub.repos[REPO].private
    api.noise(toy, 0.3)
    assert api.publish(toy, REPO).public
    monkeypatch.delenv("HF_TOKEN")
    assert list(api.info(REPO).configs) == ["default", "walr-0.3"]


def test_a_first_upload_to_a_public_repository_needs_the_flag(hub, toy):
    hub.repos[REPO] = Repo(REPO, private=False)
    with pytest.raises(DatasetFactoryError, match=r"is public.*`public=True`"):
        api.publish(toy, REPO)
    assert not hub.seen("POST|PUT")


def test_a_dry_run_lists_what_a_real_one_sends_and_writes_nothing(hub, full):
    dry = api.publish(full, REPO, dry_run=True)
    assert not hub.repos and hub.seen("POST|PUT") == hub.seen("validate-yaml")
    assert api.publish(full, REPO).files == dry.files
    assert all(len(hub.repos[REPO].files[file.path]) == file.size for file in dry.files)
    assert api.publish(full, REPO, dry_run=True).upload_bytes == 0


def test_a_dry_run_needs_neither_the_hub_nor_a_login(hub, toy, monkeypatch, capsys):
    monkeypatch.delenv("HF_TOKEN")
    hub.fail(".", 503, times=9)
    assert "manifest.json" in uploads(api.publish(toy, REPO, dry_run=True))
    assert "as for a new repository" in capsys.readouterr().err


def test_picked_configs_join_those_already_there_until_pruned(hub, full, loaded):
    api.publish(full, REPO, config="guessed")
    assert published_configs(hub) == ["guessed"]
    assert not any("walr" in path or "sweep" in path for path in hub.repos[REPO].files)
    assert api.validate(REPO).valid
    assert api.publish(full, REPO, config=["walr-0.5", "default"]).kept_configs == ("guessed",)
    assert published_configs(hub) == ["default", "guessed", "walr-0.5"]
    assert loaded(REPO, "guessed") == rows_of(full, "guessed")
    api.publish(full, REPO, config="walr-0.5", prune=True)
    assert published_configs(hub) == ["walr-0.5"]
    assert loaded(REPO, "walr-0.5") == rows_of(full, "walr-0.5")


def test_another_dataset_is_replaced_only_on_request(hub, toy, tmp_path, loaded):
    api.noise(toy, 0.3)
    api.publish(toy, REPO)
    other, head = make_toy(tmp_path / "other", per_class=4, seed=1), hub.repos[REPO].head
    for options in ({}, {"prune": True}, {"dry_run": True}):
        with pytest.raises(DatasetFactoryError, match=r"another dataset.*`overwrite=True`"):
            api.publish(other, REPO, **options)
    assert hub.repos[REPO].head == head
    api.publish(other, REPO, overwrite=True)
    assert published_configs(hub) == ["default"] and loaded(REPO) == rows_of(other)
    with pytest.raises(DatasetFactoryError, match="another dataset"):
        api.publish(toy, REPO)


@pytest.mark.parametrize("name", ["train.csv", "manifest.json"])
def test_foreign_files_are_replaced_only_on_request(hub, toy, loaded, name):
    repo = hub.repos[REPO] = Repo(REPO)
    repo.commit({name: b"a,b\n", "LICENSE": b"Terms"})
    with pytest.raises(DatasetFactoryError, match="`overwrite=True`"):
        api.publish(toy, REPO)
    api.publish(toy, REPO, overwrite=True)
    assert repo.files.get(name) != b"a,b\n" and "LICENSE" in repo.files
    assert loaded(REPO) == rows_of(toy)


def test_a_colleagues_config_is_neither_dropped_nor_replaced(hub, toy, tmp_path, loaded):
    api.publish(toy, REPO)
    theirs = tmp_path / "theirs"
    api.pull(REPO, theirs)
    add_annotation(theirs, seed=1)
    api.publish(theirs, REPO)
    assert api.publish(toy, REPO).upload_bytes == 0
    add_annotation(toy, seed=2)
    with pytest.raises(DatasetFactoryError, match=r"different config 'guessed'.*`overwrite=True`"):
        api.publish(toy, REPO)
    assert loaded(REPO, "guessed") == rows_of(theirs, "guessed")
    api.publish(toy, REPO, overwrite=True)
    assert api.publish(theirs, REPO).upload_bytes == 0
    assert loaded(REPO, "guessed") == rows_of(toy, "guessed")


def test_a_config_that_others_build_on_stays(hub, toy, tmp_path):
    add_annotation(toy, seed=1)
    api.publish(toy, REPO)
    api.pull(REPO, tmp_path / "theirs")
    add_annotation(tmp_path / "theirs", "second", parent="guessed")
    api.publish(tmp_path / "theirs", REPO)
    add_annotation(toy, seed=2)
    with pytest.raises(DatasetFactoryError, match="'second' would be stale: guessed has changed"):
        api.publish(toy, REPO)


def test_a_tag_keeps_naming_its_release(hub, toy, loaded):
    first = api.publish(toy, REPO, tag="v1.0")
    assert api.publish(toy, REPO, tag="v1.0").commit == first.commit
    api.noise(toy, 0.3)
    with pytest.raises(DatasetFactoryError, match="Choose a new `tag`"):
        api.publish(toy, REPO, tag="v1.0")
    assert hub.repos[REPO].head == first.commit
    api.publish(toy, REPO, tag="v1.1")
    assert list(api.info(f"{REPO}@v1.0").configs) == ["default"]
    assert loaded(REPO, revision="v1.0") == rows_of(toy)


def test_text_written_here_or_on_the_hub_survives_with_the_licence(hub, toy):
    card = toy / "README.md"
    card.write_text(card.read_text() + "\n## Thanks\n\nTo a typo.\n")
    api.publish(toy, REPO, license="cc-by-4.0")
    repo = hub.repos[REPO]
    edited = repo.files["README.md"].replace(b"tags:", b"language: en\ntags:", 1)
    repo.commit({"README.md": edited + b"\n## Errata\n\nNone yet.\n", "paper.pdf": b"%PDF"})
    card.write_text(card.read_text().replace("To a typo.", "To the lab."))
    api.noise(toy, 0.3)
    api.publish(toy, REPO)
    found = published_card(hub)
    assert (found.data.license, found.data.language) == ("cc-by-4.0", "en")
    assert "None yet." in found.text and "To the lab." in found.text and "typo" not in found.text
    assert f'load_dataset("{REPO}"' in found.text and "paper.pdf" in repo.files
    assert api.publish(toy, REPO).upload_bytes == 0


def test_a_licence_of_ones_own_needs_a_name_which_goes_with_it(hub, toy):
    with pytest.raises(DatasetFactoryError, match="needs a name"):
        api.publish(toy, REPO, license="other", public=True)
    assert not hub.repos
    api.publish(toy, REPO, license="other", license_name="ours", license_link="LICENSE")
    api.publish(toy, REPO)
    assert published_card(hub).data.license_name == "ours"
    api.publish(toy, REPO, license="mit")
    assert [key for key in published_card(hub).data.to_dict() if "license" in key] == ["license"]


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("line", ["license: mine", "pretty_name: [a, b]"])
def test_nothing_is_created_for_a_card_that_the_hub_refuses(hub, toy, line, dry_run):
    card = toy / "README.md"
    card.write_text(card.read_text().replace("pretty_name: Toy shapes", line))
    with pytest.raises(DatasetFactoryError, match=r"refuses the YAML.* must be"):
        api.publish(toy, REPO, public=True, dry_run=dry_run)
    assert not hub.repos


def test_too_many_class_names_for_the_viewer_are_noted(tmp_path, capsys):
    names = [f"{number:012000}" for number in range(18)]
    api.publish(make_toy(tmp_path / "long", 3, class_names=names), REPO, dry_run=True)
    assert "viewer won't show" in capsys.readouterr().err


@pytest.mark.parametrize("transport", ["xet", "xet only", "lfs"])
def test_each_transport_carries_the_files_both_ways(hub, toy, tmp_path, monkeypatch, transport):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", transport == "lfs")
    hub.repos[REPO] = Repo(REPO, xet_only=transport == "xet only")
    api.publish(toy, REPO)
    assert api.publish(toy, REPO).upload_bytes == 0
    api.pull(REPO, tmp_path / "copy")
    assert rows_of(tmp_path / "copy") == rows_of(toy)
    by_xet = hub.seen("POST .*/xorbs/") and hub.seen("GET /xet/download/")
    assert bool(by_xet) == (transport != "lfs") != bool(hub.seen("PUT /storage"))


def test_a_gitignore_on_the_hub_hides_no_file(hub, toy, loaded):
    hub.repos[REPO] = Repo(REPO)
    hub.repos[REPO].commit({".gitignore": b"*.parquet\n"})
    api.publish(toy, REPO)
    assert loaded(REPO) == rows_of(toy)


def test_a_file_deleted_on_the_hub_is_sent_again(hub, toy):
    api.publish(toy, REPO)
    path = next(iter(Folder.open(toy).manifest.files))
    hub.repos[REPO].commit({path: None})
    assert uploads(api.publish(toy, REPO)) == {path}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repo": "no-owner"}, "USER/REPO"),
        ({"repo": "a/b@v1"}, "`tag`"),
        ({"tag": "main"}, "can't be a tag"),
        ({"license": "CC BY"}, "lower case"),
        ({"license": "cc-by-40", "dry_run": True}, "such as cc-by-4.0"),
        ({"license": "mit", "license_name": "ours"}, "go with"),
        ({"config": "walr-9"}, "no config 'walr-9'"),
    ],
)
def test_bad_options_are_refused_before_any_request(hub, toy, options, message):
    with pytest.raises(DatasetFactoryError, match=message):
        api.publish(toy, **{"repo": REPO, **options})
    assert not hub.calls


def test_a_damaged_folder_is_not_published(hub, toy):
    shard = next(toy.glob("data/default/train*"))
    shard.write_bytes(shard.read_bytes()[:-9])
    with pytest.raises(DatasetFactoryError, match="truncated"):
        api.publish(toy, REPO)
    assert not hub.calls


def test_a_token_in_the_card_is_not_published(hub, toy):
    with (toy / "README.md").open("a") as card:
        card.write(f"\nLoad it with token={TOKEN}\n")
    with pytest.raises(DatasetFactoryError, match="holds an access token"):
        api.publish(toy, REPO)
    assert not hub.repos


def test_a_card_that_is_not_utf8_is_pulled_whole_and_not_published(hub, toy, tmp_path):
    api.publish(toy, REPO)
    repo = hub.repos[REPO]
    repo.commit({"README.md": repo.files["README.md"] + "\nCafé\n".encode("latin-1")})
    api.pull(REPO, tmp_path / "copy")
    assert "Café".encode("latin-1") in (tmp_path / "copy" / "README.md").read_bytes()
    for path, name in ((toy, REPO), (tmp_path / "copy", "someone/else")):
        with pytest.raises(DatasetFactoryError, match="not UTF-8"):
            api.publish(path, name)
    assert list(hub.repos) == [REPO]


def test_awkward_paths_work_and_the_temp_folder_keeps_its_files(hub, toy, tmp_path, monkeypatch):
    (temp := tmp_path / "temp").mkdir()
    (temp / "other job").touch()
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    monkeypatch.setattr("dataset_factory.operations.publish.check_loads", staging.check_loads)
    monkeypatch.setattr(os, "link", Mock(side_effect=OSError("Another disk")))
    toy.rename(tmp_path / "run:1 [a]")
    api.publish("run:1 [a]", REPO)
    api.pull(REPO, "run:2")
    assert rows_of("run:2") == rows_of("run:1 [a]")
    assert list(temp.iterdir()) == [temp / "other job"]


def test_the_commands(hub, toy, tmp_path):
    done = cli("publish", toy, REPO, "--license", "mit", "--json")
    assert json.loads(done.stdout)["commit"] == hub.repos[REPO].head and not done.stderr
    assert "default" in cli("pull", REPO, tmp_path / "copy").stdout
    assert rows_of(tmp_path / "copy") == rows_of(toy)

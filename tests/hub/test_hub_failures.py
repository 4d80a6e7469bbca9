import json

import huggingface_hub
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import httpx

import dataset_factory as api
from dataset_factory import DatasetFactoryError
from dataset_factory.hub import retrying, uploading
from support import hub_routes
from support.hub import DROP, DROP_ANSWER, STALL
from support.hub_routes import READ_TOKEN
from support.hub_samples import add_annotation, rows_of
from support.hub_store import Repo

REPO = "someone/shapes"
STEPS = [
    "GET /api/datasets/[^/]+/[^/]+$",
    "GET .*/tree/",
    "POST .*validate-yaml",
    "POST .*repos/create",
    "POST .*/preupload/",
    "GET .*/xet-write-token/",
    "POST .*/xorbs/",
    "POST .*/shards",
    "POST .*/commit/",
    "POST .*/tag/",
]


@pytest.fixture
def update(toy):
    """A folder that is published, and has gained a config since."""
    api.publish(toy, REPO)
    api.noise(toy, 0.3)
    return toy


@pytest.mark.parametrize("fault", [DROP, DROP_ANSWER, 429, 503])
@pytest.mark.parametrize("steps", [STEPS[:3], STEPS[3:8], STEPS[8:]])
def test_a_passing_fault_at_any_step_is_retried(hub, toy, steps, fault):
    for step in steps:
        hub.fail(step, fault)
    result = api.publish(toy, REPO, tag="v1")
    repo = hub.repos[REPO]
    assert not hub.faults and len(repo.commits) == 2
    assert repo.tags["v1"] == result.commit == repo.head
    assert {file.path: file.size for file in result.files if file.action == "upload"} == {
        path: len(content) for path, content in repo.files.items() if path != ".gitattributes"
    }
    if fault == 429:
        assert max(hub.waits) >= 7


@pytest.mark.parametrize(
    ("step", "fault", "message"),
    [
        ("POST .*/xorbs/", DROP, "connection to .* failed"),
        ("POST .*/shards", 503, r"server error \(503\)"),
        ("POST .*/commit/", 429, r"limiting requests \(429\).* in 7 s"),
        ("POST .*/commit/", 500, r"server error \(500\)"),
        ("POST .*/commit/", 412, "someone else committed"),
    ],
)
def test_a_lasting_fault_leaves_the_old_dataset(hub, update, loaded, step, fault, message):
    head = hub.repos[REPO].head
    hub.fail(step, fault, times=99)
    with pytest.raises(DatasetFactoryError, match=message):
        api.publish(update, REPO)
    assert hub.repos[REPO].head == head and loaded(REPO) == rows_of(update)
    hub.faults.clear()
    api.publish(update, REPO)
    assert loaded(REPO, "walr-0.3") == rows_of(update, "walr-0.3")


def test_a_silent_connection_is_given_up_even_in_a_renewed_session(hub, update, monkeypatch):
    monkeypatch.setattr(retrying, "STALL", 1)
    send, refused = httpx.HTTPTransport.handle_request, []

    def refuse_once(transport, request):
        if "preupload" in request.url.path and not refused:
            refused.append(request)
            raise httpx.ConnectError("Refused")  # upon which the client discards its session
        assert request.extensions["timeout"]["read"]
        return send(transport, request)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", refuse_once)
    hub.fail("POST .*/commit/", STALL)
    assert api.publish(update, REPO, tag="v1").commit == hub.repos[REPO].head
    assert refused and not hub.faults and huggingface_hub.get_session().timeout.read is None


def test_a_timeout_of_xet_is_retried(hub):
    outcomes = [TimeoutError("Timeout"), None]

    def attempt():
        if error := outcomes.pop(0):
            raise error

    retrying.retrying(attempt, "upload")
    assert not outcomes


@pytest.mark.parametrize(
    ("step", "reason"), [("xet-write-token", "Made to fail"), ("/xorbs/", "Forbidden")]
)
def test_a_refusal_during_a_xet_upload_is_final_and_gives_the_reason(hub, toy, step, reason):
    hub.fail(step, 403, times=99)
    with pytest.raises(DatasetFactoryError, match=rf"refused access \(403: .*{reason}"):
        api.publish(toy, REPO)
    assert not hub.waits


def test_a_repository_that_needs_xet_says_so(hub, toy, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    hub.repos[REPO] = Repo(REPO, xet_only=True)
    with pytest.raises(DatasetFactoryError, match="Unset the `HF_HUB_DISABLE_XET`"):
        api.publish(toy, REPO)


def test_an_upload_resumes_without_resending_files(hub, toy):
    hub.fail("POST .*/commit/", 400)
    with pytest.raises(DatasetFactoryError):
        api.publish(toy, REPO)
    hub.calls.clear()
    api.publish(toy, REPO)
    assert not hub.seen("POST .*/xorbs/")


def test_a_large_release_takes_several_commits_and_survives_a_break_in_each(hub, full, monkeypatch):
    monkeypatch.setattr(uploading, "COMMIT_FILES", 5)
    monkeypatch.setattr(hub_routes, "MOST_OPERATIONS", 5)
    for options in ({}, {"config": "walr-0.5", "prune": True}):
        hub.fail("POST .*/commit/", None)
        hub.fail("POST .*/commit/", 400)
        with pytest.raises(DatasetFactoryError, match="answered 400"):
            api.publish(full, REPO, **options)
        result = api.publish(full, REPO, tag=f"v{len(options)}", **options)
        repo = hub.repos[REPO]
        kept = {file.path for file in result.files if file.action != "delete"}
        assert set(repo.files) == {".gitattributes", *kept}
        assert repo.tags[result.tag] == repo.head
    for files in repo.commits.values():
        for config in json.loads(files.get("manifest.json", "{}")).get("configs", {}).values():
            assert all(f["path"] in files for fs in config["splits"].values() for f in fs)


@pytest.mark.parametrize("token", ["hf_wrong", READ_TOKEN, ""])
def test_a_bad_token_is_named_at_once(hub, update, monkeypatch, token):
    head = hub.repos[REPO].head
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(DatasetFactoryError, match="hf auth login") as raised:
        api.publish(update, REPO)
    assert hub.repos[REPO].head == head and not hub.waits
    assert not token or token not in str(raised.value)


def test_a_concurrent_commit_is_merged(hub, update, tmp_path, loaded):
    repo, theirs = hub.repos[REPO], tmp_path / "theirs"
    api.pull(REPO, theirs)
    add_annotation(theirs)
    api.publish(theirs, REPO)
    _, their_files = repo.commits.popitem()

    def overtake():
        repo.commit(their_files)

    hub.fail("POST .*/commit/", overtake)
    assert api.publish(update, REPO).kept_configs == ("guessed",)
    assert loaded(REPO, "guessed") == rows_of(theirs, "guessed")
    assert loaded(REPO, "walr-0.3") == rows_of(update, "walr-0.3")


@pytest.mark.parametrize("fault", [DROP, 503])
def test_reading_retries_and_never_falls_back_on_an_old_copy(hub, update, fault):
    assert list(api.info(REPO).configs) == ["default"]
    api.publish(update, REPO)
    hub.fail("HEAD .*/main/manifest.json", fault)
    assert list(api.info(REPO).configs) == ["default", "walr-0.3"]
    hub.fail(".", fault, times=99)
    with pytest.raises(DatasetFactoryError, match="Could not open"):
        api.info(REPO)

import pytest

import dataset_factory as api
from dataset_factory import DatasetFactoryError
from dataset_factory.hub import retrying
from support.hub import DROP, DROP_ANSWER, STALL
from support.hub_routes import READ_TOKEN
from support.hub_samples import add_annotation, rows_of

REPO = "someone/shapes"
STEPS = [
    "GET /api/datasets/[^/]+/[^/]+$",
    "GET .*/tree/",
    "POST .*validate-yaml",
    "POST .*/preupload/",
    "POST .*/batch",
    "PUT /storage",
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
@pytest.mark.parametrize("step", [*STEPS, "POST .*repos/create"])
def test_a_passing_fault_at_any_step_is_retried(hub, toy, step, fault):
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
        ("PUT /storage", DROP, "connection to .* failed"),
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


def test_a_silent_connection_is_given_up_and_retried(hub, update, monkeypatch):
    monkeypatch.setattr(retrying, "STALL", 1)
    hub.fail("POST .*/commit/", STALL)
    assert api.publish(update, REPO).commit == hub.repos[REPO].head
    assert not hub.faults and hub.waits


def test_an_upload_resumes_without_resending_files(hub, toy):
    hub.fail("POST .*/commit/", 500, times=5)
    with pytest.raises(DatasetFactoryError):
        api.publish(toy, REPO)
    api.publish(toy, REPO)
    assert len(hub.seen("PUT /storage")) == len(hub.repos[REPO].large) == 4


@pytest.mark.parametrize("token", ["hf_wrong", READ_TOKEN, ""])
def test_a_bad_token_is_named_at_once(hub, update, monkeypatch, token):
    head = hub.repos[REPO].head
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(DatasetFactoryError, match="hf auth login") as raised:
        api.publish(update, REPO)
    assert hub.repos[REPO].head == head and not hub.waits
    assert not token or token not in str(raised.value)


def test_a_licence_that_the_hub_rejects_stops_the_upload(hub, toy):
    with pytest.raises(DatasetFactoryError, match=r"license.* must be one of"):
        api.publish(toy, REPO, license="mine")
    assert not hub.seen("PUT /storage")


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

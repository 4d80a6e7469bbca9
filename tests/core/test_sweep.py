import csv
import json

import pytest

import dataset_factory as df
from dataset_factory.operations.evaluation.sweep_run import Experiment
from support import cli
from support.toy import make_toy

BACKBONE = "resnet18.a1_in1k"
OPTIONS = {"methods": ["zsla-base"], "backbone": BACKBONE, "gzsl": ["eszsl"], "seeds": 2}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("sweep") / "d")


@pytest.fixture(scope="module")
def swept(root):
    return df.sweep(root, walr=[0, 0.5], workers=2, **OPTIONS)


def test_the_table_and_the_plot_are_in_the_dataset(root, swept):
    assert list(df.info(root).configs) == ["default"]
    rows = list(csv.DictReader(swept.table.read_text().splitlines()))
    assert [float(row["mauroc"]) for row in rows] == [run.mauroc for run in swept.runs]
    assert [(run.walr, run.seed) for run in swept.runs] == [(0, 0), (0, 1), (0.5, 0), (0.5, 1)]
    assert swept.plot.name in (root / "README.md").read_text()
    assert df.validate(root).valid


def test_a_run_equals_the_single_commands(root, swept):
    noisy = df.noise(root, 0.5, seed=1).config
    df.annotate(root, method="zsla-base", source=noisy, name="one", backbone=BACKBONE, seed=1)
    assert df.evaluate_attributes(root, "one").novel.mauroc == pytest.approx(swept.runs[3].mauroc)
    scores = df.evaluate_gzsl(root, "one", methods=["eszsl"], seeds=1, seed=1, backbone=BACKBONE)
    assert scores.results["eszsl"].harmonic == pytest.approx(swept.runs[3].harmonic)


def test_an_interrupted_sweep_resumes(root, swept, monkeypatch):
    real = Experiment.__call__

    def first_seed_only(experiment, point):
        if point.seed:
            raise KeyboardInterrupt
        return real(experiment, point)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Experiment, "__call__", first_seed_only)
        df.sweep(root, walr=[0, 0.2], workers=1, **OPTIONS)
    resumed = df.sweep(root, walr=[0, 0.2], **OPTIONS)
    assert (resumed.reused, len(resumed.runs)) == (3, 4)


def test_ray_gives_the_same_runs(root, swept):
    options = ("--method", "zsla-base", "--backbone", f"zsla-base={BACKBONE}", "--gzsl", "none")
    done = cli("sweep", root, "--walr", 0.5, "--seeds", 2, *options, "--ray", "local", "--json")
    result = json.loads(done.stdout)
    assert result["reused"] == 0
    expected = [run.mauroc for run in swept.runs[2:]]
    assert [run["mauroc"] for run in result["runs"]] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"walr": [3]}, "from 0 to 1"),
        ({"workers": 0}, "--workers must be"),
        ({"seeds": 10**9}, "10,000 runs"),
        ({"methods": ["magic"]}, "no annotation method"),
        ({"gzsl": ["magic"]}, "GZSL method"),
        ({"backbone": {"cge": BACKBONE}}, "not swept"),
    ],
)
def test_bad_options_are_refused_before_any_work(root, options, message):
    with pytest.raises(df.DatasetFactoryError, match=message):
        df.sweep(root, **options)

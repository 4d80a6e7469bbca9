import csv
import json
import os
import sys
from pathlib import Path

import pytest

import dataset_factory as df
from dataset_factory.measuring.sweep_run import Experiment
from support import cli
from support.gzsl import Ridge
from support.toy import make_toy

BACKBONE = "resnet18.a1_in1k"
QUICK = "support.quick_annotator:Quick"
OPTIONS = {"methods": [QUICK], "backbone": BACKBONE, "gzsl": ["eszsl"], "seeds": 2}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return make_toy(tmp_path_factory.mktemp("sweep") / "d", per_class=6)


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
    df.annotate(root, method=QUICK, source=noisy, name="one", backbone=BACKBONE, seed=1)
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


def test_kinds_share_the_clean_run_and_equal_the_noise_command(root, swept):
    options = OPTIONS | {"seeds": 1, "kinds": ["uniform", "missing"]}
    found = df.sweep(root, walr=[0, 0.5], workers=1, **options)
    assert [(run.kind, run.walr) for run in found.runs[1:3]] == [("uniform", 0.5), ("missing", 0)]
    assert found.reused == 3
    noisy = df.noise(root, 0.5, kind="missing").config
    df.annotate(root, method=QUICK, source=noisy, name="two", backbone=BACKBONE)
    assert df.evaluate_attributes(root, "two").novel.map == pytest.approx(found.runs[3].map)
    assert "quick_annotator:Quick | 0.5 |" in (root / "README.md").read_text()


METHOD = """
import helper
from support.quick_annotator import Quick

class Mine(Quick):
    def fit(self, training, progress=None):
        super().fit(training)
        self.weights[: helper.START] = 0
"""


def test_runs_are_made_again_when_code_or_settings_change(root, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "mine.py").write_text(METHOD)

    def run(start, **settings):
        (tmp_path / "helper.py").write_text(f"START = {start}")
        try:
            options = OPTIONS | {"methods": "mine:Mine", "seeds": 1, "gzsl": Ridge}
            found = df.sweep(root, walr=0.3, settings=settings, **options)
        finally:
            del sys.modules["mine"], sys.modules["helper"]
        return found.reused, found.runs[0].mauroc

    (_, first), (reused, second) = run(0), run(200)
    assert not reused and first != second
    assert run(0) == (1, first)
    assert run(0, penalty="1e5")[1] != first
    assert run(0, **{"Ridge.penalty": 5}) == (0, first)
    for file in (root / ".dataset-factory/sweep").iterdir():
        file.write_text(file.read_text().replace(repr(first), "0.999"))
    assert run(0) == (0, first)


def test_the_device_reaches_gzsl(root):
    devices = []

    class Spy(Ridge):
        def _train(self, task, settings):
            devices.append(self.device)
            return super()._train(task, settings)

    df.sweep(root, walr=0, device="cpu", **OPTIONS | {"seeds": 1, "gzsl": Spy})
    assert set(devices) == {"cpu"}


def test_ray_gives_the_same_runs(root, swept):
    options = ("--method", QUICK, "--backbone", f"{QUICK}={BACKBONE}", "--gzsl", "none")
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    options += ("--ray", "local", "--json")
    done = cli("sweep", root, "--walr", 0.5, "--seeds", 2, *options, env=env)
    result = json.loads(done.stdout)
    assert result["reused"] == 0
    expected = [run.mauroc for run in swept.runs[2:]]
    assert [run["mauroc"] for run in result["runs"]] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"walr": [3]}, "from 0 to 1"),
        ({"workers": 0}, "`workers` must be"),
        ({"seeds": 10**9}, "10,000 runs"),
        ({"methods": ["magic"]}, "no annotation method"),
        ({"gzsl": ["magic"]}, "GZSL method"),
        ({"kinds": "magic"}, "kind of noise"),
        ({"settings": {"magic": 1}}, "no setting 'magic': factored takes"),
        ({"settings": {"ale.magic": 1}}, "ale takes rates"),
        ({"backbone": {"cge": BACKBONE}}, "not swept"),
    ],
)
def test_bad_options_are_refused_before_any_work(root, options, message):
    with pytest.raises(df.DatasetFactoryError, match=message):
        df.sweep(root, **options)

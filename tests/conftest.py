import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# `datasets` would report each load, even of a local folder, to a download counter.
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ.setdefault("DATASET_FACTORY_CACHE", str(Path(__file__).parents[1] / "build" / "cache"))
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["support.cached_toy"]

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real CUB, AwA and split files."""
    folder = os.environ.get("DATASET_FACTORY_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DATASET_FACTORY_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    from support.browser import chromium, programs

    if not programs():
        pytest.skip("chromium and chromedriver are not installed")
    with chromium() as started:
        yield started


@pytest.fixture
def load(tmp_path):
    """`datasets.load_dataset` with a cache of this test's own."""
    import datasets

    def load(path, config="default", **options):
        return datasets.load_dataset(
            str(path), config, cache_dir=str(tmp_path / "hf-cache"), **options
        )

    return load

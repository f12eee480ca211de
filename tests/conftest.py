import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest

import twinband
from twinband.cli import main
from twinband.datasets.scenes import write_scenes

hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TWINBAND_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TWINBAND_TEST_DATA"):
        pytest.skip("TWINBAND_TEST_DATA is not set")
    return Path(os.environ["TWINBAND_TEST_DATA"])


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A small data set that tests only read."""
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder, {"train": 8, "val": 4}, (64, 96))
    return folder


@pytest.fixture
def data(scenes, tmp_path):
    """A copy of it that a test may change."""
    return shutil.copytree(scenes, tmp_path / "data")


@pytest.fixture(scope="session")
def quick():
    """Settings for a run of a few steps, with no download."""
    return {"pretrained": False, "epochs": 2, "batch": 4, "finest": 8}


@pytest.fixture(scope="session")
def run(scenes, quick, tmp_path_factory):
    return twinband.train(scenes, out=tmp_path_factory.mktemp("run"), device="cpu", **quick)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process. An exception that would show as a traceback fails the test."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["twinband", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return call

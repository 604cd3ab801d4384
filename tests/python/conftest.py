"""Fixtures of the Python package's tests, which run against an installed wheel."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="the device of the PyTorch tests")
    parser.addoption("--wheel", type=Path, help="the wheel that is installed")
    parser.addoption("--build-environment", type=Path, help="the conda environment that built it")


@pytest.fixture(scope="session")
def run_rtlens():
    def run(*arguments):
        command = [sys.executable, "-m", "rtlens", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    path = tmp_path_factory.mktemp("example") / "soc"
    subprocess.run([EXAMPLES / "make-repository.sh", path], check=True)
    return path


@pytest.fixture(scope="session")
def dataset_directory(repository, run_rtlens):
    run_rtlens("mine", repository, "--out", repository.parent / "data")
    return repository.parent / "data"


@pytest.fixture(scope="session")
def run_directory(dataset_directory, run_rtlens):
    path = dataset_directory.parent / "run"
    run_rtlens(
        "train", "configs/smoke.yaml", f"data={dataset_directory}", f"out={path}", "splits=[]"
    )
    return path

"""Installs into a new environment outside the checkout, as a user would."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.model]

ROOT = Path(__file__).parents[2]
UV = (sys.executable, "-m", "uv")


def run(folder, *command, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["LEDGERWATCH_FORECAST__CACHE"] = str(folder / "cache")
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def wheel(folder):
    run(folder, *UV, "build", "--wheel", "--out-dir", folder / "dist", ROOT)
    return next((folder / "dist").glob("*.whl")).as_uri()


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.needs("git"))])
def test_an_installed_copy_runs_the_demo_once_it_has_the_models_extra(tmp_path, source):
    url, python, command = source(tmp_path), tmp_path / "env/bin/python", tmp_path / "env/bin/ledgerwatch"
    install = (*UV, "pip", "install", "--python", python, "--constraint", ROOT / "constraints.txt")
    run(tmp_path, *UV, "venv", "--python", sys.executable, "env")

    run(tmp_path, *install, f"ledgerwatch @ {url}")
    run(tmp_path, python, "-c", "import ledgerwatch.runtime.worker")
    assert "No module named 'torch'" in run(tmp_path, python, "-c", "import torch", status=1).stderr
    assert "[models]" in run(tmp_path, command, "demo", status=2).stderr

    run(tmp_path, *install, f"ledgerwatch[models] @ {url}")
    assert "caught" in run(tmp_path, command, "demo").stdout
    assert "<h1>A simulated retailer</h1>" in (tmp_path / "demo-report/report.html").read_text("utf-8")

"""`make` and the tests on a machine where things are missing or half installed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ops.kafka import broker
from ops.supported import refusal
from tests import needs

ROOT = Path(__file__).parents[2]
JAVA = "echo 'openjdk version \"{}\"' >&2"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("need", "programs", "cause"),
    [
        ("compose", {"docker": "exit 1"}, "Docker Compose 2"),
        ("compose", {"docker-compose": "echo 1.29.2"}, "Docker Compose 2"),
        ("broker", {}, "java on PATH"),
        ("broker", {"java": JAVA.format("1.8.0_402")}, "Java 17"),
        ("broker", {"java": "echo Unable to locate a Java Runtime >&2; exit 1"}, "Unable to locate"),
        ("broker", {"java": JAVA.format("21.0.1")}, "mvn on PATH"),
        ("broker", {"java": JAVA.format("21"), "mvn": "echo Unknown host; exit 1"}, "Unknown host"),
        ("chromium", {"chromium": "echo libnss3.so is missing >&2; exit 127"}, "libnss3.so"),
        ("chromium", {"chromium": "exit 0"}, "shows a page"),
        ("pg_config", {"pg_config": "echo /absent"}, "/absent/initdb"),
        ("promtool", {}, "promtool on PATH"),
    ],
)
def test_a_half_installed_program_is_named(monkeypatch, tmp_path, need, programs, cause):
    for name, body in programs.items():
        script(tmp_path / name, body)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(broker, "CACHE", tmp_path / "cache")
    assert cause in needs.lacking.__wrapped__(need)


def test_a_data_folder_that_lacks_one_set_names_it(monkeypatch, tmp_path):
    script(tmp_path / "treasury/daily.csv", "")
    (tmp_path / "devon").mkdir()
    monkeypatch.setenv("LEDGERWATCH_DATA", str(tmp_path))
    assert needs.lacking_data(["treasury"]) is None
    assert needs.lacking_data(["treasury", "devon"]).endswith(": devon")


@pytest.mark.needs("make")
@pytest.mark.parametrize(("status", "tries"), [(0, [True]), (2, [True, False])])
def test_make_takes_pypis_torch_only_where_a_better_suited_one_cannot_be_had(tmp_path, status, tries):
    for name in "Makefile", "pyproject.toml", "constraints.txt":
        shutil.copy(ROOT / name, tmp_path)
    script(
        tmp_path / ".venv/bin/uv", f'echo "$*" >> calls; case "$*" in *torch-backend*) exit {status}; esac'
    )
    subprocess.run(["make", ".venv/.product"], cwd=tmp_path, env={"PATH": os.environ["PATH"]}, check=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert ["--torch-backend auto" in call for call in calls] == tries
    assert all("--editable .[models]" in call for call in calls)


@pytest.mark.parametrize(
    ("machine", "advice"),
    [
        (((3, 10), "Linux", "x86_64", "glibc"), "Python 3.11"),
        (((3, 12), "Darwin", "x86_64", ""), "Intel Macs"),
        (((3, 12), "Linux", "x86_64", "musl"), "Alpine"),
        (((3, 12), "Windows", "AMD64", ""), "WSL 2"),
        (((3, 11), "Linux", "aarch64", "glibc"), None),
        (((3, 13), "Darwin", "arm64", ""), None),
    ],
)
def test_a_platform_that_cannot_work_is_told_what_would(machine, advice):
    assert advice in refusal(*machine) if advice else refusal(*machine) is None

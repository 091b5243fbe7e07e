"""The manual's examples run, its links lead somewhere, and it names every setting."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from ledgerwatch.cli.main import app
from ledgerwatch.settings import Settings, load_settings
from ledgerwatch_models.simulator.ledger import simulate
from ledgerwatch_models.simulator.tables import tables

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [one for one in PAGES if blocks(one, language)], ids=lambda one: one.name
    )


@pytest.mark.model
@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "ledger").mkdir()
    for name, table in tables(simulate(4)).items():
        table.to_csv(tmp_path / f"ledger/{name}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEDGERWATCH_FORECAST__CACHE", str(tmp_path / "cache"))
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pages_with("toml")
def test_settings_examples_are_valid(page, tmp_path):
    for block in blocks(page, "toml"):
        (tmp_path / "example.toml").write_text(block)
        assert load_settings(tmp_path / "example.toml") != Settings()


@pages_with("sh")
def test_commands_options_and_make_targets_exist(page):
    commands = typer.main.get_command(app).commands
    targets = re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split()
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        match shlex.split(line, comments=True):
            case ["ledgerwatch" | ".venv/bin/ledgerwatch", name, *words]:
                known = {flag for one in commands[name].params for flag in (*one.opts, *one.secondary_opts)}
                assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line
            case ["make", target, *_]:
                assert target in targets


@pytest.mark.kafka
@pytest.mark.model
@pytest.mark.slow
def test_the_live_quick_start_runs_as_written(deployment, monkeypatch):
    _, _, sample, services, review = blocks(ROOT / "docs/quick-start.md", "sh")
    monkeypatch.setenv("LEDGERWATCH_CONFIG", str(deployment.config))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    send, _, *read = review.splitlines()

    def shell(script):
        return subprocess.check_output(["sh", "-ec", script], cwd=deployment.folder, text=True)

    shell(sample)
    for line in services.replace("sample/", f"{deployment.folder}/sample/").splitlines()[1:]:
        deployment.start(*line.split()[1:])
    shell(send)
    deployment.wait(lambda: deployment.scored("2025-11-30") == 8, 600)
    # As `alerts --follow` does: totals are published before the checks have closed their days.
    deployment.wait(lambda: "3001-receivable" in shell("ledgerwatch alerts"), 60)
    assert "opened" in shell("ledgerwatch alerts")
    assert "Black Friday" in shell("\n".join(read))
    assert (deployment.folder / "review/report.html").exists()


def test_sample_messages_follow_their_schemas():
    for topic, block in zip(("alerts", "totals"), blocks(ROOT / "docs/alerts.md", "json"), strict=True):
        schema = json.loads((ROOT / f"docs/schemas/{topic}.json").read_text())
        Draft202012Validator(schema).validate(json.loads(block))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], path


def test_every_setting_is_described():
    def names(value):
        if isinstance(value, dict):
            return [name for one in value.values() for name in names(one)]
        fields = dict(value) if isinstance(value, BaseModel) else {}
        return [*fields, *names(fields)] if fields else []

    manual = "".join(page.read_text() for page in PAGES)
    spelt = {name: rf"[`\[-]{name.replace('_', '[_-]')}\b|^{name} =" for name in names(Settings())}
    assert [name for name, pattern in spelt.items() if not re.search(pattern, manual, re.MULTILINE)] == []

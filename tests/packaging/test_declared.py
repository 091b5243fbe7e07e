"""A package that only comes along with another may be gone after that one's next release."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
OURS = {"ledgerwatch", "ledgerwatch_models", "benchmarks", "ops", "tests"}
PEERS = ROOT / "benchmarks/stream/peers"
"""Other systems' jobs, which have their own requirements."""


def names(requirements):
    return {re.sub(r"[_.]", "-", re.match(r"[\w.-]+", one)[0]).lower() for one in requirements}


def declared(extras):
    return names([*PROJECT["dependencies"], *(one for extra in extras for one in EXTRAS[extra])])


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folders", "extras"),
    [(["stream", "models"], EXTRAS.keys() - {"dev"}), (["ops", "benchmarks", "tests"], EXTRAS.keys())],
    ids=["product", "development"],
)
def test_every_imported_package_is_declared(folders, extras):
    providers, allowed = packages_distributions(), declared(extras)
    paths = [
        path for folder in folders for path in (ROOT / folder).rglob("*.py") if PEERS not in path.parents
    ]
    undeclared = {
        module: str(path.relative_to(ROOT))
        for path in paths
        for module in set(imported(path)) - OURS - sys.stdlib_module_names
        if not names(providers.get(module, [module])) & allowed
    }
    assert paths
    assert undeclared == {}


def test_every_declared_package_is_pinned():
    pins = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line]
    assert declared(EXTRAS) - names(pins) == {"ledgerwatch"}

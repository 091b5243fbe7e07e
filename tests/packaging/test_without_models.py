"""What happens where the models extra, or the network, is missing."""

import os
import subprocess
import sys

import pytest

EXTRA = ("torch", "chronos", "sklearn", "transformers", "huggingface_hub")
WITHOUT_EXTRA = f"import sys; sys.modules.update(dict.fromkeys({EXTRA}))\n"
MAIN = "from ledgerwatch.cli.main import main; main()"


@pytest.fixture
def python(tmp_path):
    rows = (f"cash,2025-0{month}-{day:02},{100 + day}\n" for month in (1, 2) for day in range(1, 29))
    (tmp_path / "ledger.csv").write_text("account,date,amount\n" + "".join(rows))

    def run(program, *arguments, **variables):
        environment = os.environ | {"LEDGERWATCH_FORECAST__CACHE": "cache"} | variables
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_help_and_the_worker_load_nothing_of_the_extra(python):
    loaded = f"print(set(sys.modules) & {{*{EXTRA}, 'pandas'}})"
    worker = "import ledgerwatch.runtime.service, ledgerwatch.runtime.worker"
    helped = "from ledgerwatch.cli.main import app; app(['--help'], standalone_mode=False)"
    done = python("\n".join(["import sys", helped, loaded, worker, loaded + "; print('end')"]))
    after_help, after_worker, end = done.stdout.splitlines()[-3:]
    assert (after_help, end) == ("set()", "end"), done.stderr
    assert after_worker in ("set()", "{'pandas'}")


def test_a_forecast_without_the_extra_says_how_to_install_it(python):
    done = python(WITHOUT_EXTRA + MAIN, "backtest", "ledger.csv")
    assert done.returncode == 2, done.stderr
    assert "pip install" in done.stderr.splitlines()[-1]
    assert "[models]" in done.stderr.splitlines()[-1]


def test_without_a_network_the_error_says_how_to_use_a_folder(python):
    done = python(MAIN, "backtest", "ledger.csv", HF_HUB_OFFLINE="1", HF_HUB_CACHE="empty")
    assert done.returncode == 2, done.stderr
    assert "LEDGERWATCH_FORECAST__MODEL=FOLDER" in done.stderr.splitlines()[-1]

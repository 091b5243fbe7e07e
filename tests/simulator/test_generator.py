"""The event generator, against a scripted endpoint on loopback."""

import json
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.event_set import check_schema, occurrences
from ledgerwatch_models.simulator.generation import generate_event_set
from ledgerwatch_models.simulator.language_model import LanguageModel, NoValidAnswer

YEAR = range(2025, 2026)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append({**request, "path": self.path, "key": self.headers["Authorization"]})
        reply = self.server.script.pop(0)
        if reply is None:
            return
        if not isinstance(reply, tuple):
            text = reply if isinstance(reply, str) else json.dumps(reply)
            reply = 200, json.dumps({"choices": [{"message": {"content": text}}]})
        self.send_response(reply[0])
        self.end_headers()
        self.wfile.write(reply[1].encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint():
    """Its script holds answers, (status, body) pairs, or None to hang up."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.asked, server.pauses = f"http://127.0.0.1:{server.server_port}/v1", [], []
        Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def calendar(name="Spring Fair", start="2025-04-09", end=None):
    about = {"name": name, "type": "promotion", "tier": "major", "category": "sale", "description": ""}
    return {"events": [{**about, "start": start, "end": end or start}]}


def impact(count=(3, 4), amount=(1, 1.1)):
    families = "cash", "receivable", "accrual", "revenue"
    return {family: {"during_event": {"count": count, "amount": amount}} for family in families}


def generate(endpoint, *script, years=YEAR, key="", **options):
    endpoint.script = list(script)
    model = LanguageModel(endpoint.url, "tiny", key, sleep=endpoint.pauses.append)
    event_set = generate_event_set(model, years, "a shop", **options)
    assert not endpoint.script
    check_schema(json.loads(json.dumps(event_set)))
    return [(each.event.start, each.event.kind) for each in occurrences(event_set, years)]


def test_the_command_writes_a_set_that_drives_the_simulator(endpoint, command, monkeypatch):
    monkeypatch.setenv("LEDGERWATCH_LLM_KEY", "sk-secret\n")
    endpoint.script = [calendar(), f"Here it is:\n```json\n{json.dumps(impact())}\n```"]
    year = "--first-year 2025 --years 1"
    command(f"generate-events --endpoint {endpoint.url}/ --model tiny --out sets/shop.json {year}")
    asked = endpoint.asked[0]
    assert (asked["path"], asked["model"], asked["key"]) == (
        "/v1/chat/completions",
        "tiny",
        "Bearer sk-secret",
    )
    command(f"simulate --out ledger --accounts 4 --event-set sets/shop.json --no-anomalies {year}")
    revenue = pd.read_csv("ledger/daily.csv").query("account == '4000-revenue'").set_index("date")["amount"]
    assert revenue.idxmax() == "2025-04-09"


def test_the_command_fails_without_a_file_when_no_answer_is_valid(endpoint, command):
    endpoint.script = ["no"] * 2
    line = f"generate-events --endpoint {endpoint.url} --model tiny --out shop.json --attempts 2"
    assert "tiny gave no valid calendar in 2 attempts" in command(line, status=1).err
    assert not Path("shop.json").exists()


def test_an_event_gets_one_impact_for_all_its_years(endpoint):
    script = calendar("Spring Fair 2025"), calendar("spring fair", "2026-04-15"), impact()
    found = generate(endpoint, *script, years=range(2025, 2027))
    assert [start for start, _ in found] == [date(2025, 4, 9), date(2026, 4, 15)]


@pytest.mark.parametrize(
    ("name", "anchor", "event"),
    [
        ("Thanksgiving Day", True, (date(2025, 11, 27), "holiday")),
        ("MLK Day", True, (date(2025, 1, 20), "holiday")),
        ("cyber monday", True, (date(2025, 12, 1), "promotion")),
        ("Thanksgiving Day", False, (date(2025, 10, 13), "promotion")),
    ],
)
def test_a_known_event_is_anchored_to_its_true_date(endpoint, name, anchor, event):
    assert generate(endpoint, calendar(name, "2025-10-13"), impact(), anchor=anchor) == [event]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (["Sorry", calendar(), impact()], "line 1 column 1"),
        ([calendar(start="2024-04-09"), calendar(), impact()], "not in 2025"),
        ([calendar(end="2025-12-31"), calendar(), impact()], "must last 1 to 31 days"),
        ([{"events": calendar()["events"] * 2}, calendar(), impact()], "listed twice"),
        ([calendar("..."), calendar(), impact()], "is not a name"),
        ([calendar(), impact(count=(3, 40)), impact()], "40 is greater than the maximum of 8"),
        ([calendar(), impact((1, 2), (1, 2)), impact()], "must be chosen separately"),
    ],
)
def test_an_invalid_answer_is_sent_back_with_its_fault(endpoint, script, complaint):
    assert generate(endpoint, *script) == [(date(2025, 4, 9), "promotion")]
    assert sum(complaint in asked["messages"][-1]["content"] for asked in endpoint.asked) == 1


def test_an_answer_that_was_cut_off_is_not_sent_back(endpoint):
    cut = 200, json.dumps({"choices": [{"message": {"content": '{"events": ['}, "finish_reason": "length"}]})
    with pytest.raises(NoValidAnswer, match="cut off"):
        generate(endpoint, *[cut] * 4)
    assert [len(asked["messages"]) for asked in endpoint.asked] == [2] * 4


def test_the_most_events_is_asked_for_and_enforced(endpoint):
    two = {"events": calendar()["events"] + calendar("Autumn Fair")["events"]}
    assert len(generate(endpoint, two, calendar(), impact(), most_events=1)) == 1
    wanted = endpoint.asked[0]["response_format"]["json_schema"]["schema"]
    assert wanted["properties"]["events"]["maxItems"] == 1


def test_a_busy_endpoint_is_tried_again_after_longer_pauses(endpoint):
    assert generate(endpoint, (429, ""), None, (503, ""), calendar(), impact())
    assert endpoint.pauses == [2, 4, 8]


def test_attempts_run_out(endpoint):
    with pytest.raises(NoValidAnswer, match="4 attempts; the last: the endpoint answered 500"):
        generate(endpoint, *[(500, "")] * 4)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, "sk-secret is wrong"), r"answered 401: '\*\*\* is wrong'"),
        ((200, "<html>"), "not a chat completion"),
        ((200, " " * (1 + 2**20)), "past the limit"),
    ],
    ids=["key", "page", "size"],
)
def test_what_a_retry_cannot_mend_stops_at_once_and_hides_the_key(endpoint, reply, message):
    with pytest.raises(InputError, match=message):
        generate(endpoint, reply, key="sk-secret")

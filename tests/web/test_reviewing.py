from datetime import date

from jsonschema import Draft202012Validator

from ledgerwatch.database.credentials import login_name
from tests.database.records import DAY, alert, incident
from tests.web.books import PAGES, fill
from tests.web.conftest import Desk, field, words


def decide(person, verdict, *alerts, **more):
    return person.post("/act", data={"action": verdict, "alert": alerts} | more)


def test_every_page_stands_full_and_empty(database):
    desk = Desk(database)
    ann = desk.person()
    assert "No day has closed yet" in words(ann.get("/"))
    assert {ann.get(page).status_code for page in PAGES} == {200, 404}
    fill(database)
    decide(ann, "error", "a-rent", "i-1", comment="Twice")
    assert [page for page in [*PAGES, "/month-end/workbook"] if ann.get(page).status_code != 200] == []


def test_the_queue_is_ranked_by_money_with_an_incident_as_one_item(desk):
    page = words(desk.person().get("/"))
    assert "5 alerts to review" in page
    assert "At stake 1,170" in page  # The incident's debit of 300 and credit of 200 count as 300.
    order = [page.index(text) for text in ("800 Office rent", "300 Many broke", "50.00 <img", "20.00 =1+1")]
    assert order == sorted(order)


def test_filters_narrow_the_list(desk):
    program = desk.program()
    program.put("/api/alerts/a-fees/assignee", json={"assignee": "Ann"})
    program.post("/api/alerts/a-rent/verdict", json={"verdict": "error"})
    desk.database.write(
        [alert("a-run", "other", day=DAY - 20, end=date(2025, 3, 1), accounts=["other", "fees"])]
    )
    wanted = {
        "owner=Ann": ["a-rent", "a-fees"],
        "owner=Ann&status=open": ["a-fees"],
        "account=fees": ["a-run", "a-fees"],
        "account=fee": [],
        "account=%25' OR '1'='1": [],
        "check=duplicate": ["a-bank"],
        "status=error": ["a-rent"],
        "month=2025-02": ["a-run"],
        "month=2025-03&account=other": ["a-run"],
    }
    assert {
        query: [one["alert"] for one in program.get(f"/api/alerts?{query}").json()] for query in wanted
    } == wanted
    first = program.get("/api/alerts?limit=4")
    assert len(program.get(first.links["next"]["url"]).json()) == 2


def test_an_alert_shows_its_causes_its_lines_their_other_sides_and_earlier_verdicts(desk):
    ann = desk.person()
    desk.database.write([alert("a-earlier", "rent", day=DAY - 30)])
    decide(ann, "one-off", "a-earlier", comment="The deposit")
    page = words(ann.get("/alerts/a-rent"))
    assert "Quay Counterparty Missing 0.00 40.00" in page
    assert "Pier 200.00 Main bank bank Journal J2 10 Mar Harbor" in page
    earlier = words(ann.get("/earlier?account=rent&counterparty=Quay&before=2025-03-10"))
    assert earlier.endswith("1 line in Office rent, in 100 days Date Line Debit Credit 10 Feb Quay 40.00")
    assert "Sat 8 Feb 2025 One-off Unusual day 800 Ann The deposit" in page


def test_a_verdict_reaches_the_engine_and_can_be_reversed(either_desk):
    ann = either_desk.person()
    done = decide(ann, "normal", "a-rent", comment="New lease")
    assert "You marked the alert on Office rent as Normal" in words(done)
    assert either_desk.statuses()["a-rent"] == "normal"
    ann.post("/undo", data={"entries": field(done, "entries")})
    assert either_desk.statuses()["a-rent"] == "new"
    told = [(one.alert.alert, one.verdict) for one in either_desk.database.decisions(0)]
    assert told == [("a-rent", "normal"), ("a-rent", "reversed")]
    assert [one["comment"] for one in ann.get("/api/trail?alert=a-rent").json()] == ["New lease", None]


def test_a_verdict_on_an_incident_covers_the_alerts_that_have_none(desk):
    ann = desk.person()
    decide(ann, "normal", "a-bank")
    decide(ann, "error", "i-1")
    assert desk.statuses().items() >= {("a-bank", "normal"), ("a-fees", "error"), ("a-rent", "new")}
    assert desk.database.decisions(0)[-1].within == "i-1"
    decide(ann, "one-off", "i-1")
    assert desk.statuses().items() >= {("a-bank", "one-off"), ("a-fees", "one-off")}


def test_an_alert_comes_back_when_its_figures_change_and_not_when_it_merely_closes(desk):
    ann = desk.person()
    decide(ann, "normal", "a-rent", "a-formula")
    desk.database.write([alert("a-rent", revision=2, change="closed")])
    assert desk.statuses()["a-rent"] == "normal"
    desk.database.write([alert("a-rent", revision=3, change="updated", actual="9000.00")])
    desk.database.write([alert(name, revision=2, change="withdrawn") for name in ("a-formula", "a-markup")])
    assert desk.statuses().items() >= {
        ("a-rent", "changed"),
        ("a-formula", "normal"),
        ("a-markup", "withdrawn"),
    }
    assert "since Ann marked it as Normal, when 800 was at stake" in words(ann.get("/alerts/a-rent"))


def test_an_alert_that_joins_an_incident_after_the_page_was_loaded_keeps_out_of_its_verdict(desk):
    ann = desk.person()
    seen = field(ann.get("/"), "seen")
    desk.database.write([alert("a-rent", within="i-1")])
    decide(ann, "normal", "i-1", seen=seen)
    assert desk.statuses().items() >= {("a-rent", "new"), ("a-fees", "normal")}


def test_a_comment_s_line_breaks_count_once(desk):
    decide(desk.person(), "normal", "a-rent", comment="x\r\n" * 2000)
    assert desk.statuses()["a-rent"] == "normal"


def test_a_verdict_covers_only_what_the_page_showed(either_desk):
    ann = either_desk.person()
    seen = field(ann.get("/"), "seen")
    either_desk.database.write(
        [alert("a-rent", revision=2, change="updated", actual="9000.00"), alert("a-late", within="i-1")]
    )
    decide(ann, "normal", "a-rent", "i-1", seen=seen)
    assert either_desk.statuses().items() >= {("a-rent", "changed"), ("a-late", "new"), ("a-fees", "normal")}
    assert either_desk.database.decisions(0)[0].alert.actual == "900.00"
    assert (
        ann.post("/api/alerts/a-rent/verdict", json={"verdict": "normal", "revision": 1}).status_code == 409
    )


def test_undo_leaves_a_colleagues_later_verdict(desk):
    ann = desk.person()
    entries = field(decide(ann, "normal", "a-rent", "a-fees"), "entries")
    decide(desk.person("Bob"), "error", "a-rent")
    ann.post("/undo", data={"entries": entries})
    assert desk.statuses().items() >= {("a-rent", "error"), ("a-fees", "new")}


def test_each_check_shows_how_often_it_was_worth_a_look(desk):
    ann = desk.person()
    for verdict, name in (
        ("error", "a-rent"),
        ("one-off", "a-fees"),
        ("normal", "a-markup"),
        ("normal", "a-bank"),
    ):
        decide(ann, verdict, name)
    page = words(ann.get("/checks"))
    assert "67% 2 of 3" in page
    assert "0% 0 of 1" in page


def test_bad_input_is_named_and_changes_nothing(either_desk):
    ann = either_desk.person()
    assert decide(ann, "error", "a-rent", "a-typo").status_code == 404
    assert "comment" in decide(ann, "error", "a-rent", comment="x" * 4001).text
    assert decide(ann, "error", "a-rent", comment="a\0b").status_code == 422
    assert decide(ann, "error", "a-rent", comment="x" * 2_000_000).status_code == 413
    assert ann.post("/api/alerts/a-rent/verdict", json={"verdict": "fine"}).status_code == 422
    paths = [
        "/?month=2025-13",
        "/?page=0",
        "/?account=%00",
        "/alerts/%00",
        "/account?account=rent&day=0001-01-01",
    ]
    assert [ann.get(path).status_code for path in paths] == [422, 422, 422, 404, 422]
    assert ann.get("/api/trail").json() == []


def test_the_review_command_records_and_reverses(desk, command):
    assert (
        command("review i-1 --verdict one-off --comment", "A late batch").out
        == "Marked 2 alerts as one-off.\n"
    )
    (fees,) = desk.program().get("/api/alerts?account=fees").json()
    assert (fees["verdict"], fees["decided_by"], fees["comment"]) == ("one-off", login_name(), "A late batch")
    command("review a-fees --reverse")
    assert desk.statuses()["a-fees"] == "new"
    assert "no alert 'typo'" in command("review typo --verdict error", status=2).err
    assert "--verdict" in command("review a-fees", status=2).err


def test_answers_follow_the_openapi_description(desk):
    program = desk.program()
    program.post("/api/alerts/i-1/comments", json={"comment": "Asked the bank"})
    described = program.get("/api/openapi.json").json()
    queries = {
        "alerts": "",
        "trail": "",
        "totals": "account=fees&start=2025-03-01&end=2025-03-31",
        "lines": "account=rent&day=2025-03-10",
    }
    for name, query in queries.items():
        schema = described["paths"][f"/api/{name}"]["get"]["responses"]["200"]["content"]["application/json"][
            "schema"
        ]
        answer = program.get(f"/api/{name}?{query}").json()
        assert answer
        assert schema["type"] == "array"
        Draft202012Validator(schema | {"components": described["components"]}).validate(answer)


def test_a_row_among_the_reviewed_acts_only_on_what_it_shows(desk):
    ann = desk.person()
    decide(ann, "error", "a-fees")
    for view, verdict in ("error", "one-off"), ("reviewed", "normal"):
        decide(ann, verdict, field(ann.get(f"/?status={view}"), "alert"))
        assert desk.statuses().items() >= {("a-fees", verdict), ("a-bank", "new")}


def test_a_verdict_on_an_earlier_revision_of_an_incident_is_refused(desk):
    program, path = desk.program(), "/api/alerts/i-1/verdict"
    desk.database.write([incident("i-1", ["a-fees", "a-bank"], ["fees", "bank"], 2, "updated")])
    assert program.post(path, json={"verdict": "normal", "revision": 1}).status_code == 409
    assert desk.statuses()["a-fees"] == "new"
    assert len(program.post(path, json={"verdict": "normal", "revision": 2}).json()) == 2

"""Nothing is overwritten unseen. Forms are sent as a browser would send them."""

from concurrent.futures import ThreadPoolExecutor

from ledgerwatch.engine.plan import Account, Plan
from tests.web.conftest import press, said, words


def trail(desk):
    return [(one["who"], one["kind"], one["alert"]) for one in desk.program().get("/api/trail").json()]


def standing(desk, name):
    found = desk.program().get(f"/api/alerts/{name}").json()
    return found["status"], found["decided_by"], found["comment"]


def test_the_later_of_two_is_shown_the_other_s_verdict_and_chooses(either_desk):
    ann, bob = either_desk.person(), either_desk.person("Bob")
    page = ann.get("/alerts/a-rent")
    press(bob, bob.get("/alerts/a-rent"), "Error", comment="Paid twice")
    asked = press(ann, page, "Normal", comment="New lease")
    assert asked.status_code == 409
    assert all(text in said(asked) for text in ("Bob marked it as Error", "Paid twice", "New lease"))
    assert standing(either_desk, "a-rent") == ("error", "Bob", "Paid twice")

    replaced = press(ann, asked, "Replace it with mine")
    assert standing(either_desk, "a-rent") == ("normal", "Ann", "New lease")
    press(ann, replaced, "Undo")
    assert standing(either_desk, "a-rent") == ("error", "Bob", "Paid twice")
    assert [one.verdict for one in either_desk.database.decisions(0)] == ["error", "normal", "error"]

    press(ann, press(ann, ann.get("/alerts/a-rent"), "Reverse the verdict"), "Undo")
    assert standing(either_desk, "a-rent") == ("error", "Bob", "Paid twice")


def test_whoever_keeps_the_other_s_verdict_has_their_words_saved(desk):
    ann, bob = desk.person(), desk.person("Bob")
    page = ann.get("/alerts/a-rent")
    press(bob, bob.get("/alerts/a-rent"), "Error")
    kept = press(ann, press(ann, page, "Normal", comment="New lease"), "Keep theirs")
    assert "Your comment is saved" in words(kept)
    assert trail(desk) == [("Bob", "verdict", "a-rent"), ("Ann", "comment", "a-rent")]


def test_in_bulk_each_clash_is_named_and_the_rest_can_go_ahead(desk):
    ann, bob = desk.person(), desk.person("Bob")
    page = ann.get("/")
    press(bob, bob.get("/?owner=&status=all"), "Error", alert=["a-rent", "a-fees"])
    asked = press(ann, page, "Normal", alert=["a-rent", "i-1", "a-formula"])
    assert all(text in said(asked) for text in ("Bob marked 2 alerts", "Office rent", "Card fees"))
    press(bob, bob.get("/alerts/a-formula"), "One-off")
    again = press(ann, asked, "Keep theirs")
    assert "Bob marked it as One-off" in said(again)
    press(ann, again, "Keep theirs")
    wanted = {"a-rent": "error", "a-fees": "error", "a-bank": "normal", "a-formula": "one-off"}
    assert desk.statuses().items() >= wanted.items()


def test_of_people_who_decide_at_once_one_wins_and_the_others_are_asked(either_desk):
    people = [either_desk.person(f"person {at}") for at in range(5)]
    pages = [person.get("/alerts/a-rent") for person in people]
    with ThreadPoolExecutor(len(people)) as pool:
        answers = list(pool.map(lambda person, page: press(person, page, "Error"), people, pages))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409, 409]
    assert len(trail(either_desk)) == 1


def test_a_double_click_is_one_entry(desk):
    ann = desk.person()
    press(ann, ann.get("/alerts/a-bank"), "Normal")
    for path, button, typed in (
        ("/alerts/i-1", "Error", {}),
        ("/alerts/a-rent", "Comment only", {"comment": "Asked"}),
        ("/alerts/a-rent", "Assign", {"assignee": "Ann", "comment": "Mine"}),
        ("/alerts/a-fees", "Reverse the verdict", {}),
    ):
        page, before = ann.get(path), len(trail(desk))
        first, second = (press(ann, page, button, **typed) for _ in range(2))
        assert len(trail(desk)) == before + 1
        assert words(first) == words(second)
    assert desk.statuses()["a-bank"] == "normal"


def test_assigning_takes_known_people_asks_before_clearing_and_keeps_what_was_typed(desk):
    desk.database.write_plan(Plan(accounts={"rent": Account(owner="Bob")}))
    ann = desk.person()
    asked = press(ann, ann.get("/alerts/i-1"), "Assign", assignee="Bbo", comment="Ask the bank")
    assert "Nobody here is called Bbo" in said(asked)
    assert "Ask the bank" in words(press(ann, asked, "Assign to Bob"))

    def assignees():
        return {one["assignee"] for one in ann.get("/api/alerts?incident=i-1").json()}

    asked = press(ann, ann.get("/"), "Assign", alert=["i-1", "a-rent"])
    assert "take 2 alerts from" in said(asked)
    assert assignees() == {"Bob"}
    cleared = press(ann, asked, "Give them back")
    assert assignees() == {None}
    press(ann, cleared, "Undo")
    assert assignees() == {"Bob"}


def test_a_program_that_names_its_version_is_refused_with_the_other_s_words(desk):
    ann, bob, path = desk.program(), desk.program("Bob"), "/api/alerts/a-rent"
    version = ann.get(path).json()["version"]
    bob.post(f"{path}/verdict", json={"verdict": "error", "comment": "Paid twice"})
    refused = ann.post(f"{path}/verdict", json={"verdict": "normal", "version": version})
    assert (refused.status_code, refused.json()["entries"][0]["comment"]) == (409, "Paid twice")
    assert ann.delete(f"{path}/verdict?version={version}").status_code == 409
    ann.post(f"{path}/verdict", json={"verdict": "normal", "version": ann.get(path).json()["version"]})
    assert desk.statuses()["a-rent"] == "normal"


def test_the_review_command_says_whose_verdict_it_replaced(desk, command):
    desk.program("Bob").post("/api/alerts/a-rent/verdict", json={"verdict": "error", "comment": "Paid twice"})
    assert command("review a-rent --verdict normal").out.endswith("Bob had said error: Paid twice\n")

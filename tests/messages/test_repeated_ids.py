import random

import pytest

from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import ADD, REVERSE
from tests.messages.feed import Counting, lines, payment

DAY, EARLIER = "2025-11-28", "2025-11-20"
ENTRIES = {"account": "lines[].gl", "amount": "lines[].amount"}


def entry(*legs):
    return payment(lines=[{"gl": account, "amount": amount} for account, amount in legs])


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("correction", [{"amount": 150}, {"timestamp": EARLIER}])
def test_an_id_with_another_amount_or_day_is_rejected_each_time_naming_the_setting(correction, together):
    first, feed = payment(amount=100), Counting()
    messages = [first, first | correction, first, first | correction]
    for batch in [messages] if together else [[one] for one in messages]:
        feed.send(*batch)
    assert (feed.standing, feed.outcomes) == ([("cash", DAY, 100)], {"counted": 1, "duplicate": 1})
    assert len(feed.rejected) == 2
    assert "100.00 on 2025-11-28; set the source's repeated_ids" in feed.rejected[0]


@pytest.mark.parametrize(("setting", "total"), [("replace", 150), ("add", 250)])
def test_a_rejected_message_can_be_sent_again_once_the_setting_is_made(setting, total):
    messages = payment(amount=100), payment(amount=150)
    feed = Counting().send(*messages)
    feed.restart(repeated_ids=setting)
    assert feed.send(*messages).send(*messages).totals == {"cash": total}


@pytest.mark.parametrize("setting", [None, "replace", "add"])
@pytest.mark.parametrize("key", [None, "t-1"])
def test_the_two_sides_of_an_entry_may_share_an_id(setting, key):
    sides = (key, payment(amount=80)), (key, payment(account="sales", amount=-80))
    feed = Counting(repeated_ids=setting).send(*sides, *sides)
    assert (feed.totals, feed.rejected) == ({"cash": 80, "sales": -80}, [])


def test_the_lines_of_one_message_all_count_once():
    whole = entry(("cash", 5), ("cash", 5), ("cash", 7), ("sales", -17))
    feed = Counting(**ENTRIES).send(whole, whole)
    assert (feed.totals, feed.rejected) == ({"cash": 17, "sales": -17}, [])
    assert feed.send(entry(("sales", -17), ("cash", 5), ("cash", 5), ("cash", 7))).totals["cash"] == 17


@pytest.mark.parametrize(
    "messages",
    [
        [payment(id=..., journal="j-1", amount=amount) for amount in (5, 5, 2)],
        [payment(id="j-1", journal="j-1", amount=amount) for amount in (5, 7, 5)],
        [payment(id=1, journal=journal, amount=amount) for journal, amount in (("a", 5), ("b", 7), ("b", 7))],
    ],
    ids=["no id", "the journal's id", "numbered within journals"],
)
def test_lines_with_a_journal_count(messages):
    feed = Counting().send(*messages)
    assert (feed.totals, feed.rejected) == ({"cash": 12}, [])


def test_a_line_of_a_journal_that_comes_again_changed_is_still_rejected():
    feed = Counting().send(payment(journal="j-1", amount=5), payment(journal="j-1", amount=7))
    assert (feed.totals, len(feed.rejected)) == ({"cash": 5}, 1)


def test_a_replaced_entry_loses_the_lines_that_it_no_longer_has():
    feed = Counting(repeated_ids="replace", **ENTRIES).send(entry(("a", 5), ("a", 5), ("b", 1), ("c", -11)))
    feed.restart()
    assert feed.send(entry(("d", -6), ("a", 6))).totals == {"a": 6, "d": -6}


def test_a_replaced_detail_is_a_reversal_and_an_addition():
    feed = Counting(repeated_ids="replace").send(payment(counterparty="Acme"))
    assert lines(feed.send(payment(counterparty="Acme")).admitted) == []
    assert [line.action for line in lines(feed.send(payment(counterparty="Apex")).admitted)] == [REVERSE, ADD]


def test_a_flattened_delete_is_rejected_unless_messages_replace_each_other():
    messages = payment(amount=5, __deleted="false"), payment(amount=5, __deleted="true")
    assert "repeated_ids" in Counting().send(*messages).rejected[0]
    assert Counting(repeated_ids="replace").send(*messages).totals == {}


@pytest.mark.parametrize("key", [lambda id_: {"id": id_}, str.encode], ids=["json", "string"])
def test_an_upsert_feed_gives_its_table(key):
    for seed in range(10):
        rng, table, messages = random.Random(seed), {}, []
        for _ in range(60):
            id_, day = rng.choice("pqrs"), str(to_date(20400 + rng.randrange(2)))
            table[id_] = rng.choice("ab"), day, rng.randrange(3)
            row = payment(id=id_, account=table[id_][0], timestamp=day, amount=table[id_][2])
            if rng.random() < 0.25:
                del table[id_]
                row = rng.choice([None, row | {"status": "void"}, {"id": id_, "__deleted": True}])
            messages.append((key(id_), row))
        feed = Counting(repeated_ids="replace", ignore={"status": "void"})
        for start in range(0, 60, 10):
            feed.send(*messages[max(start - rng.randrange(5), 0) : start + 10]).restart()
        assert (feed.standing, feed.rejected) == (sorted(table.values()), []), seed


def test_a_final_day_is_not_restated_by_a_correction():
    feed = Counting(repeated_ids="replace").send(payment(amount=1), payment(amount=2, timestamp=EARLIER))
    feed.deduplication.forget_before(20415)
    feed.send().restart()
    assert feed.send(payment(amount=3)).standing == [("cash", EARLIER, 2), ("cash", DAY, 3)]


def test_what_is_remembered_is_forgotten_with_the_restatement_window():
    feed = Counting(repeated_ids="replace")
    for day in range(20000, 20400, 10):
        feed.deduplication.forget_before(day - 100)
        feed.send(payment(id=day, timestamp=day))
    for saved in feed.saved.values():
        days = [int(key.split("/")[1]) for key in saved if "/" in key]
        assert (min(days), max(days)) == (20290, 20390)

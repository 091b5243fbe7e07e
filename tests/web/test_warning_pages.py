import pytest

from ledgerwatch.database import open_url
from ledgerwatch.engine.stored import Warned
from tests.intraday.records import STOP, event, stored_stop
from tests.web.conftest import Desk


@pytest.fixture
def warned(tmp_path):
    with open_url(f"sqlite:///{tmp_path}/warned.db") as database:
        database.write(stored_stop() * 2)
        yield Desk(database)


def test_an_open_warning_heads_the_queue_with_its_day_so_far(warned):
    page = warned.person().get("/").text
    assert page.count("&lt;b&gt;cards&lt;/b&gt; has stopped") == 1
    # 51 of 96 quarters have passed, with 480 of the usual 960 lines, on a plot of 420 by 96.
    assert '<circle cx="223.1" cy="48.0"' in page


def test_a_closed_warning_leaves_the_queue_and_links_to_its_alert(warned):
    warned.database.write(
        [Warned(event("2025-03-11T01:00:00Z", outcome="handed-over", alert="bb"), live=True)]
    )
    person = warned.person()
    assert "has stopped" not in person.get("/").text
    assert all(
        'href="/alerts/bb"' in person.get(path).text for path in ("/warnings", f"/warnings/{STOP.warning}")
    )
    assert [person.get(f"/warnings/{name}").status_code for name in ("ff", "%00")] == [404, 404]

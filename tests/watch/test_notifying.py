import json
import re
from pathlib import Path

from tests.ops import inboxes


def test_watch_mails_its_news_once_though_the_server_was_down_and_then_the_verdict(desk, books, monkeypatch):
    post = inboxes.MailServer()
    monkeypatch.setenv("LEDGERWATCH_NOTIFY__URLS", json.dumps([post.url("ann")]))
    desk.export("all", books)
    Path("accounts.csv").write_text("account,name\nsales,Web shop\n")

    def watch(day):
        return desk.watch(day, "--from", "2025-06-01", "--accounts", "accounts.csv")

    watch("2025-06-12")
    with post.running():
        watch("2025-06-12")
        watch("2025-06-12")
        (mail,) = post.take("ann")
        alert = desk.events()[0]["data"]["alert"]
        assert re.fullmatch(r"1 new item, 3[45]\d,\d{3} at stake", mail["Subject"])
        assert "Web shop (sales)" in mail.get_content()
        assert f"http://127.0.0.1:8400/alerts/{alert}" in mail.get_content()

        watch("2025-06-25")
        assert desk.story()[-1][0] == "alert.closed"
        assert post.mails == []
        desk.command(f"review {alert} --verdict error")
        watch("2025-06-26")
        assert post.subjects("ann") == ["1 item resolved"]

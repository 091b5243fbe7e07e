"""The deliver stage against a real Alertmanager, and against servers that misbehave. No broker is needed."""

import asyncio
import base64
import logging
import re
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

import msgspec
import pytest
import yaml
from aiohttp import web

from ledgerwatch.engine.state import State
from ledgerwatch.pipeline.runner import Fetched
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.delivery import stage as delivery
from ledgerwatch.runtime.delivery.client import Alertmanagers
from ledgerwatch.runtime.delivery.dispatch import Destinations
from ledgerwatch.runtime.delivery.stage import Delivering
from ledgerwatch.settings import Settings, load_settings
from ledgerwatch_models.errors import InputError
from ops import monitoring
from ops.kafka.broker import free_port
from tests.ops import events, inboxes

alert = partial(events.alert, today=datetime.now(UTC).date())


class Stage:
    """Drives it as the runner does."""

    def __init__(self, notify=(), **alertmanager):
        self.settings, self.saved = Settings(alertmanager=alertmanager, notify={"urls": notify}), {}
        self.start()

    def start(self):
        self.handler = Delivering(self.settings, Destinations(self.settings), State(self.saved))

    def steps(self, *news, unread=0):
        messages = [SimpleNamespace(value=msgspec.json.encode(event)) for event in news]
        return self.handler.steps(Fetched(messages, 0, unread, time.time_ns() // 10**6))

    def step(self, *news, unread=0):
        for step in self.steps(*news, unread=unread):
            self.saved = {key: value for key, value in (self.saved | step.changes).items() if value}

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.02)
                self.step()


def up(url):
    return metrics.WORKER.get_sample_value("ledgerwatch_alertmanager_up", {"url": url})


@asynccontextmanager
async def server(handler, path="/api/v2/alerts"):
    app, port = web.Application(), free_port()
    app.router.add_post(path, handler)
    runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    yield f"http://127.0.0.1:{port}"
    await runner.cleanup()


@pytest.mark.needs(monitoring.ALERTMANAGER)
def test_each_anomaly_is_heard_once_through_outages_hand_overs_and_a_change_of_severity(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(delivery, "_RENEW_MS", 200)
    monkeypatch.setattr(delivery, "_LAST_RETRY_MS", 200)
    port, heard = free_port(), []
    url = f"http://127.0.0.1:{port}"

    def told(id_):
        return [one["status"] for one in heard if one["labels"]["id"] == id_]

    async def story(alertmanager):
        stage = Stage(urls=[url])
        stage.step(
            alert("opened", alert="0a"), alert("opened", 3, alert="0b"), alert("closed", 3, alert="0b")
        )
        await stage.until(lambda: up(url) == 0)
        assert metrics.WORKER.get_sample_value("ledgerwatch_notifications_waiting") == 2
        with alertmanager():
            await stage.until(lambda: told("0a") and told("0b"))
        stage.handler.close()
        stage.start()
        with alertmanager():
            # Once 0c is heard, 0a has been sent to the new Alertmanager too.
            stage.step(alert("updated", alert="0a", severity="major"), alert("opened", alert="0c"))
            await stage.until(lambda: told("0c"))
            stage.step(alert("reviewed", alert="0a"), alert("withdrawn", alert="0c"))
            await stage.until(lambda: "resolved" in told("0a") and "resolved" in told("0c"))
        stage.handler.close()

    with monitoring.webhook(heard.append) as hook:
        command = monitoring.alertmanager(tmp_path, port, hook, pace="500ms")
        asyncio.run(story(partial(monitoring.running, command, tmp_path / "alertmanager.log")))
    assert [told(id_) for id_ in ("0a", "0b", "0c")] == [
        ["firing", "resolved"],
        ["firing"],
        ["firing", "resolved"],
    ]


@pytest.mark.needs(monitoring.ALERTMANAGER)
def test_the_documented_slack_receiver_hears_of_an_escalation_and_names_stay_text(tmp_path):
    port, messages = free_port(), []
    command = monitoring.alertmanager(tmp_path, port, "unused", pace="300ms")
    example = (
        (monitoring.OPS.parent / "docs/notifications.md").read_text().split("```yaml")[1].split("```")[0]
    )
    config = tmp_path / "alertmanager.yml"
    receivers = yaml.safe_load(example.replace("/etc/alertmanager", str(tmp_path)))
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | receivers))

    async def slack(request):
        messages.extend((await request.json())["attachments"])
        return web.Response(text="ok")

    def news(change, severity):
        return alert(change, account="<!channel>", severity=severity, summary=f"<!channel> R&D is {severity}")

    async def story():
        async with server(slack, "/slack") as url:
            (tmp_path / "slack.secret").write_text(f"{url}/slack")
            with monitoring.running(command, tmp_path / "alertmanager.log"):
                stage = Stage(urls=[f"http://127.0.0.1:{port}"], escalate=True)
                for event in news("opened", "minor"), news("updated", "major"), news("reviewed", "major"):
                    stage.step(event)
                    await stage.until(partial(lambda before: len(messages) > before, len(messages)))
                stage.handler.close()

    asyncio.run(story())
    assert [(message["title"], message["text"].splitlines()[0]) for message in messages] == [
        ("1 new item, 182,800 at stake", "&lt;!channel&gt; R&amp;D is minor"),
        ("1 new item, 182,800 at stake", "&lt;!channel&gt; R&amp;D is major"),
        ("Decided: 1 item", "&lt;!channel&gt; R&amp;D is major"),
    ]
    assert "Review: http://127.0.0.1:8400/alerts/9f2c41d07b6e" in messages[0]["text"]
    assert "<" not in str(messages)


def test_nothing_is_sent_before_the_topic_is_read_to_its_end_and_the_step_is_committed():
    posts = []

    async def take(request):
        posts.append([one["labels"]["id"] for one in await request.json()])
        return web.Response()

    async def story():
        async with server(take) as url:
            stage = Stage(urls=[url])
            stage.step(alert("opened", alert="0a"), unread=1)
            fenced = next(stage.steps(alert("opened", alert="0b")))
            assert fenced.changes
            assert len(asyncio.all_tasks()) == 1
            stage.start()
            stage.step(
                alert("withdrawn", alert="0a"), *(alert("opened", alert=f"{n:x}") for n in range(16, 616))
            )
            await stage.until(lambda: up(url))
            stage.handler.close()

    asyncio.run(story())
    assert [len(post) for post in posts] == [250, 250, 100]
    assert [id_ for post in posts for id_ in post] == [f"{n:x}" for n in range(16, 616)]


def test_a_webhook_hears_once_what_is_committed_through_its_outage_and_a_hand_over(monkeypatch):
    monkeypatch.setattr(delivery, "_FIRST_RETRY_MS", 50)

    def receiver_up():
        labels = {"receiver": "notify.urls, number 1 (JSON)"}
        return metrics.WORKER.get_sample_value("ledgerwatch_receiver_up", labels)

    async def story(hook):
        stage, hook.status = Stage([f"json://127.0.0.1:{hook.port}"]), 503
        next(stage.steps(alert("opened", alert="0a", severity="major")))  # It is fenced before its commit.
        stage.start()
        stage.step(alert("opened", alert="0b", severity="major"))
        await stage.until(lambda: receiver_up() == 0)
        hook.status = 200
        await stage.until(receiver_up)
        stage.handler.close()
        stage.start()
        stage.step(alert("opened", alert="0c", severity="major"))
        await stage.until(receiver_up)
        stage.handler.close()

    with inboxes.webhook() as hook:
        asyncio.run(story(hook))
    assert [re.findall(r"/alerts/(\w+)", one["message"]) for one in hook.posts] == [["0b"], ["0c"]]


def test_an_alertmanager_that_hangs_is_given_up_on_and_its_peer_is_still_told(monkeypatch):
    monkeypatch.setattr(delivery, "PATIENCE_SECONDS", 1)

    async def hang(_):
        await asyncio.Event().wait()

    async def take(_):
        return web.Response()

    async def story():
        async with server(hang) as hanging, server(take) as sound:
            stage = Stage(urls=[hanging, sound])
            stage.step(alert("opened"))
            await stage.until(lambda: up(hanging) == 0)
            assert up(sound) == 1
            assert metrics.WORKER.get_sample_value("ledgerwatch_notifications_waiting") == 0
            stage.handler.close()

    asyncio.run(story())


@pytest.mark.parametrize(
    ("login", "header"),
    [
        ({"username": "u", "password": "s3cret"}, "Basic " + base64.b64encode(b"u:s3cret").decode()),
        ({"token": "s3cret"}, "Bearer s3cret"),
    ],
)
def test_credentials_are_sent_and_never_logged(login, header, caplog):
    caplog.set_level(logging.INFO, "ledgerwatch")
    seen = []

    async def echo(request):
        seen.append(request.headers["Authorization"])
        return web.Response(status=401, reason=seen[-1], text=seen[-1])

    async def story():
        async with server(echo) as url:
            stage = Stage(urls=[url], **login)
            await stage.until(lambda: up(url) == 0)
            stage.handler.close()
            return repr(stage.settings)

    shown = asyncio.run(story()) + caplog.text
    assert seen == [header]
    assert "answered 401 Unauthorized" in shown
    assert "s3cret" not in shown
    assert header.split()[1] not in shown


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('urls = ["https://u:s3cret@am.example"]', "put credentials in `username`"),
        ('urls = ["https://am.example/?token=s3cret"]', "put credentials in `username`"),
        ('urls = ["am.example:9093"]', "should be 'http' or 'https'"),
        ('token = "s3cret\\n"', "a line break"),
        ('password = "s3cret"', "give both"),
        ('ca_file = "missing.pem"', "missing.pem cannot be loaded"),
    ],
)
def test_bad_settings_are_refused_without_being_quoted(tmp_path, line, cause):
    (tmp_path / "settings.toml").write_text(f"[alertmanager]\n{line}\n")
    with pytest.raises(InputError, match=cause) as refusal:
        Alertmanagers(load_settings(tmp_path / "settings.toml").alertmanager)
    assert "s3cret" not in str(refusal.value)

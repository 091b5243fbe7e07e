"""Drives a stock Firefox over Marionette, its own protocol. Playwright needs a patched build."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "ArrowRight": "\ue014"}
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
}


def eventually(look, seconds=120):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return seen


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.call("WebDriver:NewSession")

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def run(self, script):
        return self.call("WebDriver:ExecuteScript", script=f"return {script}", args=[])["value"]

    def press(self, keys):
        strokes = [
            {"type": kind, "value": KEYS.get(key, key)}
            for key in keys.split()
            for kind in ("keyDown", "keyUp")
        ]
        self.call("WebDriver:PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def shows(self, text):
        eventually(
            lambda: text in (self.run("document.readyState == 'complete' && document.body.innerText") or "")
        )

    def _receive(self):
        return json.loads(self._stream.read(int(b"".join(iter(lambda: self._stream.read(1) or b":", b":")))))


@contextmanager
def firefox(profile):
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    )
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(eventually(lambda: announced.exists() and announced.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 120) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()

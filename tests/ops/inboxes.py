"""A mail server and a webhook on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller

from ops.kafka.broker import free_port


class MailServer:
    def __init__(self):
        self.port, self.mails, self.refused = free_port(), [], set()

    def url(self, *people):
        to = ",".join(f"{one}@example.com" for one in people)
        return f"mailto://127.0.0.1:{self.port}?from=ledgerwatch@example.com&to={to}"

    def take(self, person):
        taken = [mail for to, mail in self.mails if to == f"{person}@example.com"]
        self.mails = [pair for pair in self.mails if pair[0] != f"{person}@example.com"]
        return taken

    def subjects(self, person):
        return [mail["Subject"] for mail in self.take(person)]

    @contextmanager
    def running(self):
        server = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        server.start()
        try:
            yield self
        finally:
            server.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.partition("@")[0] in self.refused:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails += [(to, mail) for to in envelope.rcpt_tos]
        return "250 OK"


@contextmanager
def webhook(tls=None):
    """It has `port`, `posts`, and the `status` with which it answers. A refusal echoes the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.posts += [body] * (server.status == 200)
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(b"ok" if server.status == 200 else self.path.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.port, server.posts, server.status = server.server_port, [], 200
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

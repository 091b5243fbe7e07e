"""A Schema Registry on loopback, and certificates for it and for a broker."""

import json
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        # Like a real registry, it looks past a subject that tells it nothing.
        path = (
            self.path
            if self.path in server.answers
            else re.sub(r"subject=[^&%]*&?", "", self.path).rstrip("?")
        )
        if server.authorization != self.headers["Authorization"]:
            status, answer = 401, {"error_code": 401, "message": self.headers["Authorization"]}
        elif server.outage:
            status, answer = server.outage, {"error_code": server.outage}
        elif path in server.answers:
            status, answer = 200, server.answers[path]
        else:
            status, answer = 404, {"error_code": 40403}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serve(answers, certificate=None):
    """With a `certificate`, it speaks TLS and asks clients for the same one."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answers, server.asked, server.outage, server.authorization = answers, [], None, None
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate[0])
            tls.load_cert_chain(*certificate)
            tls.verify_mode = ssl.CERT_REQUIRED
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def self_signed(folder):
    """The files of a certificate for 127.0.0.1 and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    return certificate, key

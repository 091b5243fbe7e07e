"""A real Keycloak on loopback, and nginx to speak HTTPS for it and for the app."""

import json
import subprocess
import tarfile
import time
from contextlib import contextmanager, suppress

import httpx

from ops import monitoring

DISTRIBUTION = "org.keycloak:keycloak-quarkus-dist:26.5.6:tar.gz"


@contextmanager
def keycloak(folder, port, public_url, realm):
    fetch = [
        "mvn",
        "-q",
        "-B",
        "dependency:copy",
        f"-Dartifact={DISTRIBUTION}",
        f"-DoutputDirectory={folder}",
    ]
    subprocess.run(fetch, check=True, cwd=folder)
    with tarfile.open(next(folder.glob("keycloak-*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    home = next(folder.glob("keycloak-*/bin")).parent
    (home / "data/import").mkdir(parents=True)
    (home / "data/import/realm.json").write_text(json.dumps(realm))
    listening = ["--http-host=127.0.0.1", f"--http-port={port}", f"--hostname={public_url}"]
    command = [home / "bin/kc.sh", "start-dev", "--import-realm", "--proxy-headers=xforwarded", *listening]
    with monitoring.running(command, log := folder / "keycloak.log") as process:
        deadline = time.monotonic() + 400
        while not _answers(f"http://127.0.0.1:{port}/realms/{realm['realm']}"):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(1)
        yield


def _answers(url):
    with suppress(httpx.HTTPError):
        return httpx.get(url, trust_env=False).is_success
    return False


def nginx(folder, certificate, key, ports):
    """`ports` has the plain port behind each public one. Like a first set-up, it keeps nginx's buffers."""
    servers = "".join(
        f"server {{ listen 127.0.0.1:{public} ssl; location / {{ proxy_pass http://127.0.0.1:{plain}; }} }}\n"
        for public, plain in ports.items()
    )
    spools = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; ssl_certificate {certificate}; ssl_certificate_key {key};\n"
        + "".join(f"{one}_temp_path {folder}/{one};\n" for one in spools)
        + "proxy_set_header X-Forwarded-Proto https; proxy_set_header X-Forwarded-For $remote_addr;\n"
        f"{servers}}}\n"
    )
    command = ["nginx", "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    return monitoring.running(command, folder / "nginx.log")

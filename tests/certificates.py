"""A certificate for servers on loopback, which is its own authority."""

import subprocess


def self_signed(folder):
    """The paths of the certificate and of its key."""
    certificate, key = folder / "loopback.pem", folder / "loopback.key"
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
    )
    names = ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run(
        [*request.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    return certificate, key

"""Stops `make` before it installs anything on a machine where that would fail. Runs on any Python 3."""

import platform
import sys


def refusal(version, system, machine, libc):
    if version < (3, 11):
        return "Ledgerwatch needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12"
    if system == "Darwin" and machine != "arm64":
        return (
            "PyTorch has no current build for Intel Macs. Use a Linux container, "
            "or on Apple silicon a Python that is built for arm64."
        )
    if system == "Linux" and (machine not in ("x86_64", "aarch64") or libc != "glibc"):
        return "On Linux, PyTorch needs glibc (Debian has it, Alpine does not) on x86-64 or ARM64."
    if system not in ("Linux", "Darwin"):
        return "Ledgerwatch runs on Linux, and on macOS with Apple silicon. On Windows, use WSL 2."
    return None


if __name__ == "__main__":
    sys.exit(refusal(sys.version_info, platform.system(), platform.machine(), platform.libc_ver()[0]))

"""Guards for what commands write."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledgerwatch_models.errors import InputError


def keep_inputs(output: Path, *inputs: Path | None) -> None:
    if output.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"--out would overwrite the input {output}")


def make_folder(folder: Path) -> None:
    """Finds out before the long work, not after it, whether the results can be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write in the folder {folder}: {error.strerror}") from None


@contextmanager
def writing_to(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or output}: {error.strerror}") from None

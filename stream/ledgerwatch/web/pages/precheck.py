"""Checks a payment run before it is paid, for a person or a program. It changes nothing."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPBearer
from starlette.datastructures import UploadFile

from ledgerwatch.ingest.files.payment_run import read_run
from ledgerwatch.report.precheck import Checked, check_run
from ledgerwatch.web import api
from ledgerwatch.web.visit import Visit
from ledgerwatch_models.errors import InputError

MAX_RUN_BYTES = 20_000_000
router = APIRouter(max_body_size=MAX_RUN_BYTES)
_FILE = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
_BODIES = {
    "text/csv": {"schema": {"type": "string"}},
    "multipart/form-data": {"schema": _FILE},
    "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
}


class Upload(NamedTuple):
    name: str
    content: bytes
    are_invoices: bool


async def _upload(request: Request, invoices: bool = False) -> Upload:
    media_type = request.headers.get("Content-Type", "")
    if media_type.startswith("multipart/form-data"):
        async with request.form(max_files=1) as form:
            file = next((value for value in form.values() if isinstance(value, UploadFile)), None)
            name, content = (file.filename or "the file", await file.read()) if file else ("the file", b"")
            return Upload(name, content, invoices or form.get("invoices") == "true")
    content = await request.body()
    if "json" in media_type:
        return Upload(
            "run.jsonl", content if "ndjson" in media_type else _one_on_each_line(content), invoices
        )
    return Upload("run.xlsx" if "spreadsheetml" in media_type else "run.csv", content, invoices)


def _one_on_each_line(content: bytes) -> bytes:
    try:
        rows = msgspec.json.decode(content, type=list[dict[str, Any]])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the body is not a JSON list with an object for each row: {error}") from None
    return msgspec.json.Encoder().encode_lines(rows)


Uploaded = Annotated[Upload, Depends(_upload)]


@router.get("/precheck", include_in_schema=False)
def show(visit: Visit) -> Response:
    return visit.page("precheck.html")


@router.post("/precheck", include_in_schema=False)
def check_upload(visit: Visit, upload: Uploaded) -> Response:
    try:
        return visit.page("precheck.html", upload=upload, checked=_check(visit, upload))
    except InputError as error:
        return visit.page("precheck.html", 400, upload=upload, fault=str(error))


@router.post(
    "/api/precheck",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses=api.gives(Checked),
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
def precheck(visit: Visit, upload: Uploaded) -> Response:
    """Checks proposed payments against the books and each other. A file that cannot be read gets 400."""
    return api.as_json(_check(visit, upload))


def _check(visit: Visit, upload: Upload) -> Checked:
    suffix = re.search(r"\.[A-Za-z]{1,8}\Z", upload.name)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"run{suffix[0] if suffix else ''}")
        path.write_bytes(upload.content)
        try:
            run = read_run(path, visit.site.settings.files)
        except InputError as error:
            raise InputError(str(error).replace(str(path), upload.name[:100])) from None
    with visit.reading() as connection:
        return check_run(connection, run, upload.are_invoices)

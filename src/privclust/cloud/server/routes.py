"""The HTTP interface."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool

from privclust.cloud.api import Job, Limits, StoredTable
from privclust.cloud.server.account import Account
from privclust.cloud.server.intake import Body, Intake
from privclust.cloud.server.store import RefusalError, Store
from privclust.cloud.server.tokens import owner_of
from privclust.network.line import Problem

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _account(request: Request, bearer: Bearer) -> Account:
    state = request.app.state
    owner = owner_of(state.store, bearer.credentials if bearer else "")
    return Account(state.store, state.limits, owner)


Mine = Annotated[Account, Depends(_account)]

_BYTES = "application/octet-stream"
_PACKAGE: dict[str, Any] = {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}

v1 = APIRouter(prefix="/v1", responses={"4XX": {"model": Problem}, 507: {"model": Problem}})


@v1.get("/limits")
def limits(account: Mine) -> Limits:
    return account.limits


@v1.get("/room", status_code=204)
async def room(
    account: Mine, request: Request, kind: Body, size: Annotated[int, Query(ge=0)]
) -> None:
    """Refuse now what would be refused for its size."""
    await request.app.state.intake.check(account, kind, size)


@v1.get("/tables")
def tables(account: Mine) -> list[StoredTable]:
    return account.tables()


@v1.put("/tables/{digest}", openapi_extra={"requestBody": _PACKAGE})
async def upload(account: Mine, digest: str, request: Request) -> StoredTable:
    async with request.app.state.intake.receive(account, "ciphertext", request) as draft:
        return await run_in_threadpool(account.add_table, digest, draft)


@v1.delete("/tables/{digest}", status_code=204)
def delete(account: Mine, digest: str) -> None:
    account.delete(digest)


@v1.post("/tables/{digest}/jobs", openapi_extra={"requestBody": _PACKAGE})
async def submit(account: Mine, digest: str, request: Request) -> Job:
    await run_in_threadpool(account.table, digest)
    async with request.app.state.intake.receive(account, "request", request) as draft:
        job = await run_in_threadpool(account.submit, digest, draft)
    request.app.state.wake()
    return job


@v1.get("/jobs")
def jobs(account: Mine) -> list[Job]:
    return account.jobs()


@v1.get("/jobs/{id}")
def job(account: Mine, id: str) -> Job:
    return account.job(id)


@v1.get("/jobs/{id}/answer", response_class=StreamingResponse, responses={200: _PACKAGE})
def answer(account: Mine, id: str) -> StreamingResponse:
    file = account.answer(id).open("rb")  # now, so that a deletion cannot break the response

    def chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(2**20):
                yield chunk

    headers = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(chunks(), headers=headers, media_type=_BYTES)


@v1.post("/jobs/{id}/cancel")
def cancel(account: Mine, id: str) -> Job:
    return account.cancel(id)


@v1.delete("/jobs/{id}", status_code=204)
def forget(account: Mine, id: str) -> None:
    account.forget(id)


async def health() -> dict[str, str]:
    return {"status": "ok"}


def _refuse(_: Request, error: Exception) -> JSONResponse:
    match error:
        case RefusalError():
            status, detail = error.status, str(error)
        case RequestValidationError():
            problem = error.errors()[0]
            status, detail = 422, f"{problem['loc'][-1]}: {problem['msg']}."
        case sqlite3.IntegrityError() | FileNotFoundError():
            status, detail = 404, "The token, table or job was removed meanwhile. Start again."
        case _:
            cause = getattr(error, "strerror", error)
            logging.getLogger(__name__).error("The store failed: %s", error)
            status, detail = (
                507,
                f"The server's disk is full or failing ({cause}). Tell its operator.",
            )
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, headers)


def make_app(store: Store, limits: Limits, wake: Callable[[], None]) -> FastAPI:
    """`wake` is called when a job has been queued."""
    # No documentation pages: they would load scripts from other sites.
    app = FastAPI(title="privclust", version=version("privclust"), docs_url=None, redoc_url=None)
    app.state.store, app.state.limits = store, limits
    app.state.intake, app.state.wake = Intake(), wake
    app.get("/health")(health)
    app.include_router(v1)
    for kind in (RefusalError, RequestValidationError, OSError, sqlite3.Error):
        app.add_exception_handler(kind, _refuse)
    return app

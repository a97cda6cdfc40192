"""The coordinator's one route. A request is checked for its signature before its body is read."""

import hashlib
from collections import deque
from time import monotonic
from typing import Annotated

import anyio
from fastapi import FastAPI, Header, HTTPException, Request, Response
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from privclust.curator.wire import MOST_TALLIES
from privclust.errors import PrivclustError
from privclust.sites.board import Board
from privclust.sites.keys import is_signed
from privclust.sites.messages import Report
from privclust.sites.study import Study

MOST_BODY_BYTES = 11 * MOST_TALLIES
"""A tally is 8 bytes, in base 64."""
MOST_A_SECOND = 50
"""Requests from one site."""
_SENDING_SECONDS = 600

Text = Annotated[str, Header()]


def make_app(study: Study, board: Board) -> FastAPI:
    app = FastAPI(openapi_url=None)
    sites = {key: name for name, key in study.keys.items()}
    recent = {name: deque[float](maxlen=MOST_A_SECOND) for name in study.keys}
    threads = anyio.CapacityLimiter(2 * len(sites) + 8)  # every site waits on one of its own

    @app.post("/v1/study")
    async def sync(
        request: Request,
        site_key: Text = "",
        fingerprint: Annotated[str, Header(alias="Study")] = "",
        body_digest: Text = "",
        signature: Text = "",
    ) -> Response:
        site = sites.get(site_key)
        if not site or not is_signed(site_key, signature, "report", fingerprint, body_digest):
            raise HTTPException(
                403, "This key is not in the coordinator's study. Compare the study files."
            )
        if fingerprint != study.fingerprint:
            raise HTTPException(
                409,
                "The coordinator has a different study file or schema, whose fingerprint is "
                f"{study.fingerprint}. Copy both files unchanged. Nothing was charged.",
            )
        times, now = recent[site], monotonic()
        if len(times) == MOST_A_SECOND and now - times[0] < 1:
            raise HTTPException(
                429, f"A site may send {MOST_A_SECOND} requests a second.", {"Retry-After": "1"}
            )
        times.append(now)
        report = await _report(request, body_digest)
        try:
            task = await anyio.to_thread.run_sync(board.sync, site, report, limiter=threads)
        except PrivclustError as error:
            raise HTTPException(409, str(error)) from None
        return Response(task.model_dump_json(), media_type="application/json")

    return app


async def _report(request: Request, digest: str) -> Report:
    # The HTTP layer holds a body to its stated length, unless it comes in chunks.
    if "content-length" not in request.headers or "transfer-encoding" in request.headers:
        raise HTTPException(411, "The body's size is not stated. Send a Content-Length.")
    if int(request.headers["content-length"]) > MOST_BODY_BYTES:
        raise HTTPException(413, f"A request may have {MOST_BODY_BYTES:,} bytes.")
    try:
        with anyio.fail_after(_SENDING_SECONDS):
            body = await request.body()
        if hashlib.sha256(body).hexdigest() != digest:
            raise HTTPException(403, "The body is not the one that was signed.")
        return Report.model_validate_json(body)
    except (ClientDisconnect, TimeoutError):
        raise HTTPException(408, "The body stopped short. Send it again.") from None
    except ValidationError:
        raise HTTPException(422, "The report makes no sense. Run the same version.") from None

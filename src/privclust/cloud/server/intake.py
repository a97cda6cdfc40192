"""Bodies go straight to disk, and only if there is room for them."""

import asyncio
import shutil
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal, TypeAlias

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from privclust.cloud.server.account import Account
from privclust.cloud.server.store import RefusalError

Body: TypeAlias = Literal["ciphertext", "request"]

SPARE_BYTES = 2**26
"""Left free on the disk, as SQLite needs room even to delete."""
SILENCE_SECONDS = 120


class Intake:
    """It runs on the event loop alone, so nothing comes between a check and its promise."""

    def __init__(self) -> None:
        self._promised: Counter[int] = Counter()

    async def check(self, account: Account, kind: Body, size: int) -> None:
        limits = account.limits
        most = limits.table_bytes if kind == "ciphertext" else limits.request_bytes
        if size > most:
            raise RefusalError(
                413,
                f"The {kind} has {size:,} bytes, and the limit is {most:,}. Use fewer rows or "
                "columns, or ask the operator to raise the limit.",
            )
        if kind == "request":
            await run_in_threadpool(account.check_queue)
        # Promises are read before the store too, as one may be kept while the store is read.
        promised = self._promised[account.owner]
        used = await run_in_threadpool(account.store.used, account.owner)
        if used + max(promised, self._promised[account.owner]) + size > limits.stored_bytes:
            raise RefusalError(
                413,
                f"The {kind} would take this token past the {limits.stored_bytes:,} bytes that it "
                "may store. Delete a table, or ask the operator to raise the limit.",
            )
        if size + SPARE_BYTES > shutil.disk_usage(account.store.folder).free:
            raise RefusalError(
                507, "The server's disk is full. Delete a table, or tell its operator."
            )

    @asynccontextmanager
    async def receive(self, account: Account, kind: Body, request: Request) -> AsyncIterator[Path]:
        """Yield a draft that holds the body."""
        # The HTTP layer holds a body to its stated length, unless it comes in chunks.
        if "content-length" not in request.headers or "transfer-encoding" in request.headers:
            raise RefusalError(411, "The body's size is not stated. Send a Content-Length.")
        size = int(request.headers["content-length"])
        await self.check(account, kind, size)
        self._promised[account.owner] += size
        draft = account.store.draft()
        try:
            await _copy(request, draft)
            yield draft
        finally:
            self._promised[account.owner] -= size
            draft.unlink(missing_ok=True)


async def _copy(request: Request, draft: Path) -> None:
    chunks = request.stream()
    try:
        with draft.open("xb") as file:
            while chunk := await asyncio.wait_for(anext(chunks), SILENCE_SECONDS):
                await run_in_threadpool(file.write, chunk)
    except (ClientDisconnect, TimeoutError):
        raise RefusalError(408, "The body stopped short. Send it again.") from None

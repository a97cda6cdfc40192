"""What a server and its clients say to each other, beside packages."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, PositiveInt

State: TypeAlias = Literal["queued", "running", "done", "failed", "cancelled"]


class Limits(BaseModel):
    """What a server allows each token."""

    table_bytes: PositiveInt
    request_bytes: PositiveInt
    stored_bytes: PositiveInt
    """Tables, requests and answers together."""
    queued_jobs: PositiveInt
    """Jobs that wait or run."""


class StoredTable(BaseModel):
    digest: str
    scheme: str
    size: int
    uploaded: datetime


class Job(BaseModel):
    id: str
    table: str
    """The digest of its table."""
    state: State
    progress: float
    """The share that is done."""
    error: str | None
    submitted: datetime
    started: datetime | None
    finished: datetime | None

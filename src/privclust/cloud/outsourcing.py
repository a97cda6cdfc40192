"""Having an encrypted table clustered: plan, upload, ask, and tidy up."""

import io
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from privclust.cloud.keys import Key, Place
from privclust.cloud.package import Package
from privclust.cloud.schemes import Report, Session, server_side
from privclust.cloud.segments import Segments
from privclust.clustering.scaling import bent
from privclust.errors import ParameterError, PrivclustError, PrivclustWarning, ServerError
from privclust.support.forks import spare_openmp
from privclust.support.progress import Progress

if TYPE_CHECKING:
    from privclust.cloud.client import Client

Runs: TypeAlias = Mapping[str, Mapping[str, Any]]
"""The settings of each method to run."""


class PendingError(PrivclustError):
    """The server is still at work, and the caller would not wait.

    Parameters
    ----------
    jobs : sequence of str
        The ids of the unfinished jobs, which the error keeps as `jobs`.
    """

    def __init__(self, jobs: Sequence[str]) -> None:
        super().__init__(f"Left on the server: {', '.join(jobs)}. Ask again to collect the result.")
        self.jobs = tuple(jobs)


@dataclass(frozen=True)
class Observer:
    tell: Callable[[str], None] = lambda _: None
    progress: Progress | None = None

    def follow(self, activity: str) -> Report:
        def report(share: float) -> None:
            if self.progress:
                self.progress(activity, 1 + int(99 * share), 100)

        report(0)
        return report


def cluster(
    ciphertext: Place | None,
    key: Key | Place,
    method: str = "kmeans",
    *,
    server: "Client | str | None" = None,
    wait: bool = True,
    tell: Callable[[str], None] = Observer.tell,
    **settings: Any,
) -> Segments:
    """Cluster an encrypted table on a server, or without one, in this process.

    Parameters
    ----------
    ciphertext : path or None
        The encrypted table. It may be None once the server has it.
    key : Key or path
        The table's key.
    method : "kmeans", "hierarchical" or "dbscan", default="kmeans"
        CKKS has k-means only.
    server : Client, str or None, default=None
        A client, or the server's address. None runs the server's code in this process.
    wait : bool, default=True
        With False, which needs a server, this raises `PendingError` until the same call finds the
        answer ready.
    tell : callable, optional
        A function, such as `print`, that is told of progress, a sentence at a time.
    **settings
        The method's parameters. CKKS needs `n_clusters`, from 2 to 9, and takes `init`, `max_iter`,
        `rounds` and `random_state`. Under PPCM, k-means takes `n_clusters`, `init`, `max_iter` and
        `random_state`; hierarchical clustering `n_clusters` and `linkage`; and DBSCAN `eps` and
        `min_samples`. Each scheme's page in the manual has their defaults.

    Returns
    -------
    Segments
        The decrypted labels and centres, which are confidential.
    """
    spare_openmp()
    key = key if isinstance(key, Key) else Key.load(key)
    runs = {method: settings}
    with (
        connected(server) as client,
        outsourced(ciphertext, key, runs, client, Observer(tell), wait=wait) as found,
    ):
        segments = found[method]
    for note in segments.notes[len(key.facts.notes) :]:
        warnings.warn(note, PrivclustWarning, stacklevel=2)
    return segments


def connected(server: "Client | str | None") -> "AbstractContextManager[Client | None]":
    """It closes only a client that it made."""
    if not isinstance(server, str):
        return nullcontext(server)
    from privclust.cloud.client import Client

    return Client(server)


@contextmanager
def outsourced(
    ciphertext: Place | None,
    key: Key,
    runs: Runs,
    client: "Client | None",
    observer: Observer,
    *,
    wait: bool,
) -> Iterator[dict[str, Segments]]:
    """Yield each method's result. Jobs and checkpoints are kept until the block has ended well."""
    if client is None and not wait:
        raise ParameterError("--no-wait leaves a job on a server. Add --server, or drop it.")
    table = _opened(ciphertext, key, client)
    runs = {method: _as_encrypted(settings, key) for method, settings in runs.items()}
    plans = [key.side.plan(key.secret, method, settings) for method, settings in runs.items()]
    for sentence in (sentence for plan in plans for sentence in plan):
        observer.tell(sentence)
    if client:
        _provide(client, key, ciphertext, observer)

    found, left = {}, list[str]()
    lines = [_Line(client, table, key, _checkpoint(key, *r), observer, wait) for r in runs.items()]
    for line, (method, settings) in zip(lines, runs.items(), strict=True):
        session = Session(partial(line.ask, method), observer.tell, line.checkpoint)
        try:
            clustering = key.side.cluster(key.secret, method, settings, session)
            found[method] = Segments.of(key, method, clustering)
        except PendingError as pending:
            left += pending.jobs
    if left:
        raise PendingError(left)
    yield found
    for line in lines:
        line.forget()
        if line.checkpoint:
            line.checkpoint.unlink(missing_ok=True)


def _as_encrypted(settings: Mapping[str, Any], key: Key) -> Mapping[str, Any]:
    """Starting centres are given in the columns' own units."""
    knees = key.facts.knees
    if knees.any():
        with suppress(KeyError, TypeError, ValueError):  # the scheme judges any other `init`
            start = np.array(settings["init"], np.float64).reshape(-1, len(knees))
            if np.isfinite(start).all():
                return {**settings, "init": bent(start, knees).tolist()}
    return settings


def ask_once(
    ciphertext: Place | None,
    key: Key,
    task: str,
    request: bytes,
    client: "Client | None",
    observer: Observer,
) -> Package:
    """One job, which the server then forgets."""
    line = _Line(client, _opened(ciphertext, key, client), key, None, observer, wait=True)
    if client:
        _provide(client, key, ciphertext, observer)
    answer = line.ask(task, request)
    line.forget()
    return answer


def upload(client: "Client", ciphertext: Path, digest: str, observer: Observer) -> None:
    """Send a table, unless the server has it."""
    if client.has(digest):
        observer.tell("The server already has the table.")
    else:
        observer.tell(f"Uploading {in_bytes(ciphertext.stat().st_size)} to {client.url}.")
        client.upload(ciphertext, observer.follow("Uploading"))


def in_bytes(size: int) -> str:
    """
    >>> in_bytes(950), in_bytes(2_340_000)
    ('0.9 kB', '2.3 MB')
    """
    unit, name = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{size / unit:,.1f} {name}"


def _opened(ciphertext: Place | None, key: Key, client: "Client | None") -> Package | None:
    if client is None and ciphertext is None:
        raise ParameterError("Give the encrypted FILE, or the --server that holds it.")
    if ciphertext is None or (client and not Path(ciphertext).exists()):
        return None
    return key.open(ciphertext)


def _provide(client: "Client", key: Key, ciphertext: Place | None, observer: Observer) -> None:
    if ciphertext is not None and Path(ciphertext).exists():
        upload(client, Path(ciphertext), key.digest, observer)
    elif not client.has(key.digest):
        gone = "" if ciphertext is None else f", and there is no file {ciphertext}"
        raise ServerError(
            f"The server holds no table for {key.path} under this token{gone}. Give the encrypted "
            "FILE to upload, or check the key and the token."
        )
    elif ciphertext is not None:
        observer.tell(f"There is no file {ciphertext}: using the server's table for {key.path}.")


def _checkpoint(key: Key, method: str, settings: Mapping[str, Any]) -> Path | None:
    """Named for the run, so that only the same run resumes from it."""
    if not os.access(key.path.parent, os.W_OK):
        return None
    named = [(name, np.asarray(settings[name], object).tolist()) for name in sorted(settings)]
    run = sha256(repr((key.digest, method, named)).encode()).hexdigest()[:12]
    return key.path.with_name(f"{key.path.name}.{run}.checkpoint")


@dataclass
class _Line:
    """Carries one method's requests to the server, or to the server's code in this process."""

    client: "Client | None"
    table: Package | None
    key: Key
    checkpoint: Path | None
    observer: Observer
    wait: bool
    answered: list[str] = field(default_factory=list)

    def ask(self, method: str, request: bytes) -> Package:
        report = self.observer.follow(f"Running {method}")
        if self.client:
            return self._ask_server(self.client, request, report)
        assert self.table
        side, asked = server_side(self.key.scheme), Package.open(request, "request")
        side.check_table(self.table)
        side.check_request(self.table, asked)
        side.answer(self.table, asked, answer := io.BytesIO(), report)
        return Package.open(answer.getvalue(), "answer")

    def forget(self) -> None:
        while self.client and self.answered:
            with suppress(ServerError):  # a job left behind costs room, and never a result
                self.client.forget(self.answered.pop())

    def _ask_server(self, client: "Client", request: bytes, report: Report) -> Package:
        # A new request shows that the last answer was used. A run that is left needs it again,
        # though, unless the scheme keeps its place.
        if self.wait or (self.checkpoint and self.checkpoint.exists()):
            self.forget()
        earlier = [] if self.wait else client.jobs()
        job = client.submit(self.key.digest, request)
        for old in earlier:
            if (old.id, old.state) == (job.id, "failed"):
                self.observer.tell(f"The job {job.id} failed, and now runs again. {old.error}")
        if not self.wait and job.state != "done":
            raise PendingError([job.id])
        answer = client.wait(job.id, report)
        self.answered.append(job.id)
        return answer

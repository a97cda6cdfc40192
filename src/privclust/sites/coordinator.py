"""The coordinator: it runs the estimator on a curator that stands for all the sites."""

import math
import secrets
from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np
from pydantic import conint, conlist

from privclust.curator.curator import Curator, Question
from privclust.curator.wire import size_of, vetted, written
from privclust.errors import PrivclustError, StudyError
from privclust.network.serving import listening
from privclust.release import Release, as_release
from privclust.sites.board import Board
from privclust.sites.journal import RELEASE, Journal, open_journal
from privclust.sites.messages import Message, RoundRequest
from privclust.sites.progress import StudyProgress, Tell
from privclust.sites.routes import make_app
from privclust.sites.study import Study, publisher_of
from privclust.support.arrays import Ints

Collect = Callable[[int, str, int], Ints]
"""From a round's number, questions and size to the sum of the sites' replies."""


class _Start(Message):
    fingerprint: str
    seed: int
    """Of the method's own choices, so that a restart asks the same. No noise comes from it."""


class SitesCurator(Curator):
    """It holds no row, and sees only sums that the sites have made noisy."""

    def __init__(self, study: Study, collect: Collect, progress: StudyProgress, seed: int) -> None:
        super().__init__(study.published_schema, study.terms)
        self.generator = np.random.default_rng(seed)
        self._collect, self._progress, self._round = collect, progress, 0

    def noisy_tallies(self, questions: Sequence[Question]) -> list[Ints]:
        self.book(questions)
        text = written(questions)
        vetted(text, self.schema.columns)  # so that a limit ends the study, and does not stall it
        total = self._collect(self._round, text, size_of(questions))
        self._progress.answered(self._round, self)
        self._round += 1
        shapes = [question.query.shape for question in questions]
        parts = np.split(total, np.cumsum(list(map(math.prod, shapes)))[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def coordinate(
    study: Study,
    *,
    folder: str | PathLike[str],
    port: int,
    host: str = "127.0.0.1",
    tls_cert: str | PathLike[str] | None = None,
    tls_key: str | PathLike[str] | None = None,
    tell: Tell = lambda _: None,
    keep: Callable[[Release], None] = lambda _: None,
) -> Release:
    """Serve a study until every site has its release.

    Parameters
    ----------
    study : Study
        The same study as the sites have.
    folder : path
        For the record of the rounds. Called again with the same one, this resumes.
    port : int
        The port to listen on.
    host : str, default="127.0.0.1"
        The address to listen on.
    tls_cert : path or None, default=None
        A certificate, to serve HTTPS.
    tls_key : path or None, default=None
        The certificate's private key.
    tell : callable, optional
        A function, such as `print`, that is told of progress, a sentence at a time.
    keep : callable, optional
        A function that gets the release before the sites do, such as one that saves it.

    Returns
    -------
    Release
        The study's segments, which may be published.
    """
    with open_journal(folder) as journal:
        seed, progress = _start(study, journal).seed, StudyProgress(tell, study, journal)
        board = Board(study, journal, progress.waiting)

        def publish() -> Release:
            curator = SitesCurator(study, _recorded(board, journal), progress, seed)
            return as_release(publisher_of(study).publish(curator))

        app = make_app(study, board)
        with listening(app, host, port, tls_cert, tls_key) as server, server.in_the_background():
            tell(f"Serving on {server.url}")
            if server.exposed:
                tell("Without --tls-cert, the network can read the questions, and spoil the study.")
            try:
                release = journal.once(RELEASE, Release, publish)
            except PrivclustError as error:
                board.fail(str(error))
                raise
            keep(release)
            board.deliver(release.model_dump_json())
    return release


def _start(study: Study, journal: Journal) -> _Start:
    if not journal.has("roster"):
        journal.put("start", _Start(fingerprint=study.fingerprint, seed=secrets.randbits(63)))
    start = journal.get("start", _Start)
    if start.fingerprint != study.fingerprint:
        raise StudyError(
            f"{journal.folder} is the record of another study. Give the study file that it began "
            "with, or choose another --out."
        )
    return start


def _recorded(board: Board, journal: Journal) -> Collect:
    """After a restart, the estimator runs again from its start, on the sums that were kept."""

    def collect(number: int, questions: str, size: int) -> Ints:
        request = RoundRequest(roster=board.roster(), number=number, questions=questions)
        if journal.once(f"round-{number:04}", str, lambda: questions) != questions:
            raise StudyError(
                f"Round {number + 1} does not come out as it did before the restart. Resume the "
                "coordinator on the machine and with the versions that it began with."
            )
        name = f"round-{number:04}-sum"
        sums = conlist(conint(ge=-(2**63), lt=2**63), min_length=size, max_length=size)
        return np.array(journal.once(name, sums, lambda: board.collect(request, size).tolist()))

    return collect

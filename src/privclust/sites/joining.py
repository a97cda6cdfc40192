"""A site's run: connect outward to the coordinator, answer it, and end with the release."""

import hashlib
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from math import inf
from os import PathLike
from typing import Any, NamedTuple

from privclust.curator.table import TableCurator
from privclust.errors import PrivclustWarning, ServerError, StudyError
from privclust.network.line import HttpClient, UnreachableError, printable
from privclust.privacy.ledger import Ledger
from privclust.release import Release
from privclust.sites.journal import RELEASE, Journal, open_journal
from privclust.sites.keys import SiteKey
from privclust.sites.messages import MOST_BYTES, Report, Task
from privclust.sites.progress import StudyProgress, Tell
from privclust.sites.site import Site
from privclust.sites.study import Study
from privclust.support.arrays import Ints
from privclust.support.names import listed

_LAST_WORD_SECONDS = 30


class Joined(NamedTuple):
    """What a site has at the end of a study, as a named tuple.

    Attributes
    ----------
    release : Release
        The study's segments, which may be published.
    labels : array of (rows,)
        The segment of each of this site's rows. Confidential.
    """

    release: Release
    labels: Ints


@dataclass(frozen=True)
class Member:
    """One site of a study, and how it reaches the coordinator. It has read no table yet."""

    study: Study
    name: str
    key: SiteKey
    line: HttpClient
    ledger: Ledger | None
    tell: Tell

    def __post_init__(self) -> None:
        if self.name not in self.study.keys:
            raise StudyError(
                f"The study has no site {self.name!r}. It has {listed(list(self.study.keys))}."
            )
        if self.study.keys[self.name] != self.key.public:
            raise StudyError(
                f"This is not the key that the study lists for {self.name!r}. Give its own key, "
                f"or have all put this one in the study file: {self.key.public}"
            )

    def take_part(self, curator: TableCurator, folder: str | PathLike[str]) -> Release:
        if list(curator.schema.columns.values()) != list(self.study.schema.columns.values()):
            raise StudyError("The table must be read with the study's columns, and no others.")
        with open_journal(folder) as journal, closing(self.line.http):
            site = Site(self.study, self.name, self.key, curator, journal, self.ledger)
            progress = StudyProgress(self.tell, self.study, journal)
            release = journal.once(RELEASE, Release, lambda: self._rounds(site, progress))
            self._sign_off(site, journal, progress)
        return release

    def _rounds(self, site: Site, progress: StudyProgress) -> Release:
        reply = None
        while True:
            task, reply = self._send(Report(hello=site.hello, reply=reply), progress, inf), None
            if task.failure is not None:
                raise StudyError(f"The coordinator has stopped. {printable(task.failure)}")
            if task.release is not None:
                return site.accept(task.release)
            if task.request:
                reply = site.answer(task.request)
                progress.answered(reply.number, site.curator)
            else:
                progress.waiting([name for name in self.study.keys if name in task.waiting])

    def _sign_off(self, site: Site, journal: Journal, progress: StudyProgress) -> None:
        """The release is safe here, whether or not the coordinator gets to hear so."""
        if not journal.has("finished"):
            with suppress(ServerError):
                self._send(Report(hello=site.hello, finished=True), progress, _LAST_WORD_SECONDS)
                journal.put("finished", True)

    def _send(self, report: Report, progress: StudyProgress, patience: float) -> Task:
        body = report.model_dump_json().encode()
        digest, fingerprint = hashlib.sha256(body).hexdigest(), self.study.fingerprint
        headers = {
            "Site-Key": self.key.public,
            "Study": fingerprint,
            "Body-Digest": digest,
            "Signature": self.key.sign("report", fingerprint, digest),
        }
        end = time.monotonic() + patience
        while True:
            try:
                return self.line.ask(Task, "POST", "study", content=body, headers=headers)
            except UnreachableError as error:
                if time.monotonic() > end:
                    raise
                progress.say(f"Waiting for the coordinator. {error.cause}")
                time.sleep(0.5)


def line_to(server: str, allow_http: bool, ca_file: str | PathLike[str] | None) -> HttpClient:
    return HttpClient(server, allow_http, ca_file, seconds=60, most_bytes=MOST_BYTES)


def join(
    study: Study,
    X: Any,
    *,
    name: str,
    key: SiteKey,
    server: str,
    folder: str | PathLike[str],
    ledger: Ledger | str | PathLike[str] | None = None,
    tables: Mapping[str, Any] | None = None,
    allow_http: bool = False,
    ca_file: str | PathLike[str] | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> Joined:
    """Take part in a study, and wait for its release.

    Parameters
    ----------
    study : Study
        The same study as the other parties have.
    X : array or frame
        This site's rows, with the columns of the study's schema.
    name : str
        This site's name in the study.
    key : SiteKey
        The key whose public half the study lists under that name.
    server : str
        The coordinator's address.
    folder : path
        For the confidential record of what was asked. Called again with the same one, this resumes
        at no further cost.
    ledger : Ledger, path or None, default=None
        This site's total budget, which is charged the study's ε and δ once.
    tables : dict of frames or None, default=None
        A frame for each of the schema's further tables, by name.
    allow_http : bool, default=False
        Whether to allow plain HTTP to another machine.
    ca_file : path or None, default=None
        A certificate to trust the coordinator by. None trusts the usual authorities.
    tell : callable, optional
        A function, such as `print`, that is told of progress, a sentence at a time.

    Returns
    -------
    Joined
        The release, and this site's labels.
    """
    ledger = ledger if isinstance(ledger, Ledger | None) else Ledger(ledger)
    member = Member(study, name, key, line_to(server, allow_http, ca_file), ledger, tell)
    curator = TableCurator(X, None, study.terms, schema=study.schema, tables=tables)
    for notice in curator.confidential_notices():
        warnings.warn(notice, PrivclustWarning, stacklevel=2)
    release = member.take_part(curator, folder)
    return Joined(release, curator.confidential_array(release.labeller()))

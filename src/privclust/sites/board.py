"""Where the coordinator posts a task, and the sites' reports come in from the server's threads."""

import time
from collections.abc import Callable, Iterable
from math import inf
from threading import Condition

import numpy as np

from privclust.errors import StudyError
from privclust.sites.journal import Journal
from privclust.sites.masks import WORD
from privclust.sites.messages import Hello, Report, RoundRequest, Task
from privclust.sites.study import Study
from privclust.support.arrays import Ints

_POLL_SECONDS = 1
_FAILURE_SECONDS = 10
Roster = dict[str, Hello]


class Board:
    def __init__(
        self, study: Study, journal: Journal, waiting: Callable[[list[str]], None]
    ) -> None:
        self._study, self._journal, self._waiting = study, journal, waiting
        self._changed = Condition()
        self._roster = journal.get("roster", Roster) if journal.has("roster") else {}
        self._owing = set(study.keys) - set(self._roster)
        self._task: Task | None = None
        self._total = np.zeros(0, WORD)

    def sync(self, site: str, report: Report) -> Task:
        """Take a site's report, and give its next task, or else say who is holding things up."""
        with self._changed:
            if not report.finished and len(self._roster) < len(self._study.keys):
                self._enrol(site, report.hello)
            if report.hello != self._roster.get(site):
                raise StudyError(
                    f"The study began with another record of {site!r}. Join with the --out that "
                    "it first had. If that is lost, all must start again in new folders."
                )
            if report.finished:
                self._journal.put(self._receipt(site), True)
                if self._task and self._task.release:
                    self._settle(site)
                return Task()
            self._add(site, report)
            self._changed.wait_for(lambda: self._task and site in self._owing, _POLL_SECONDS)
            if not self._task or site not in self._owing:
                return Task(waiting=self._late())
            if self._task.failure:
                self._settle(site)
            return self._task

    def roster(self) -> Roster:
        """Wait until every site is ready."""
        with self._changed:
            self._wait(inf)
            return self._roster

    def collect(self, request: RoundRequest, size: int) -> Ints:
        """The sum of all the sites' replies, in which their masks cancel."""
        with self._changed:
            self._total = np.zeros(size, WORD)
            self._post(Task(request=request), self._study.keys, inf)
            return self._total

    def deliver(self, release: str) -> None:
        with self._changed:
            sites = (s for s in self._study.keys if not self._journal.has(self._receipt(s)))
            self._post(Task(release=release), sites, inf)

    def fail(self, cause: str) -> None:
        with self._changed:
            self._post(Task(failure=cause), self._study.keys, _FAILURE_SECONDS)

    def _enrol(self, site: str, hello: Hello) -> None:
        if not hello.is_from(site, self._study):
            raise StudyError("The site's nonce is not signed for this study.")
        roster = self._roster | {site: hello}
        complete = len(roster) == len(self._study.keys)
        self._roster = self._journal.put("roster", roster) if complete else roster
        self._settle(site)

    def _add(self, site: str, report: Report) -> None:
        request, reply = self._task and self._task.request, report.reply
        if request and reply and reply.number == request.number and site in self._owing:
            if len(reply.masked) != self._total.nbytes:
                raise StudyError("The reply has the wrong size. Run the same version of privclust.")
            self._total += np.frombuffer(reply.masked, WORD)
            self._settle(site)

    def _settle(self, site: str) -> None:
        self._owing.discard(site)
        if not self._owing:
            self._changed.notify_all()

    def _post(self, task: Task, sites: Iterable[str], patience: float) -> None:
        self._task, self._owing = task, set(sites)
        self._changed.notify_all()
        self._wait(patience)

    def _wait(self, patience: float) -> None:
        end = time.monotonic() + patience
        while time.monotonic() < end and not self._changed.wait_for(
            lambda: not self._owing, _POLL_SECONDS
        ):
            self._waiting(self._late())

    def _late(self) -> list[str]:
        return [site for site in self._study.keys if site in self._owing]

    def _receipt(self, site: str) -> str:
        return f"delivered-{self._study.keys[site][:16]}"

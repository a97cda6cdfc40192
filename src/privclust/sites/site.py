"""A site's side of the protocol. It believes nothing that the coordinator says."""

import re
from copy import copy
from itertools import count, takewhile

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from privclust.curator.curator import Question
from privclust.curator.table import TableCurator
from privclust.curator.wire import size_of, vetted
from privclust.errors import StudyError
from privclust.privacy.ledger import Ledger
from privclust.publish.statement import guarantee_of
from privclust.release import Release
from privclust.sites.journal import Journal
from privclust.sites.keys import SiteKey
from privclust.sites.masks import WORD, mask
from privclust.sites.messages import Hello, Message, Reply, RoundRequest
from privclust.sites.study import Study

_FIRST_ROUND = "round-0000"
_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d[\w.+!]{0,30}")


class _Start(Message):
    fingerprint: str
    site: str
    secret: bytes


class _Round(Message):
    request: RoundRequest
    reply: Reply


class Site:
    def __init__(
        self,
        study: Study,
        name: str,
        key: SiteKey,
        curator: TableCurator,
        journal: Journal,
        ledger: Ledger | None,
    ) -> None:
        """Whatever can stop this site does so here, before any site is charged."""
        self.curator = curator
        self._study, self._name, self._journal, self._ledger = study, name, journal, ledger
        self._secret = X25519PrivateKey.from_private_bytes(self._start().secret)
        nonce = self._secret.public_key().public_bytes_raw().hex()
        self.hello = Hello(nonce=nonce, signature=key.sign("hello", study.fingerprint, name, nonce))
        self._purpose = f"study {study.parties.study} ({nonce[:16]})"
        self._check_table()
        if ledger and not self._is_charged(ledger):
            ledger.rehearse(study.terms.epsilon, study.terms.delta, curator.unit)
        self._answered = 0
        for name in takewhile(journal.has, map(_round, count())):
            curator.book(self._questions(journal.get(name, _Round).request))
            self._advance()

    def answer(self, request: RoundRequest) -> Reply:
        """A round is answered once. Asked again, it gets the same bytes."""
        if request.number < self._answered:
            earlier = self._journal.get(_round(request.number), _Round)
            _require(request == earlier.request, "asked a round again, with other questions")
            return earlier.reply
        _require(request.number == self._answered, "skipped a round")
        self._check_roster(request.roster)
        questions = self._questions(request)
        self.curator.check(questions)
        try:
            masks = mask(
                self._secret, self._name, self._study.fingerprint, request, size_of(questions)
            )
        except ValueError:
            raise _refusal("passed on a site's nonce that is no key") from None
        terms = self._study.terms
        if self._ledger and not self._is_charged(self._ledger):
            self._ledger.reserve(  # a study's noise is all Gaussian, whatever the ledger
                terms.epsilon, terms.delta, self.curator.unit, self._purpose, zcdp=True
            )
        noisy = [self.curator.noisy_tallies([question])[0].ravel() for question in questions]
        masked = (np.concatenate(noisy) + masks).astype(WORD).tobytes()
        reply = Reply(number=request.number, masked=masked)
        self._journal.put(_round(request.number), _Round(request=request, reply=reply))
        self._advance()
        return reply

    def accept(self, text: str) -> Release:
        """The coordinator's segments, under the guarantee that this site can vouch for."""
        try:
            release = Release.model_validate_json(text)
            release.labeller()
            (run,) = release.guarantee.runs
        except (ValueError, LookupError):
            raise _refusal("sent a damaged release") from None
        _require(self._answered > 0, "sent a release before asking anything")
        _require(bool(_STAMP.fullmatch(f"{run.date} {run.version}")), "sent a damaged release")
        placed = {"columns": {"__all__": {"cluster_on", "themes"}}}
        schemas = release.schema_, self._study.published_schema
        theirs, ours = (schema.model_dump(exclude=placed) for schema in schemas)
        _require(
            list(theirs["columns"]) == list(ours["columns"]) and theirs == ours,
            "sent the release of another study",
        )
        described = release.description.bounds.values() if release.description else ()
        agreed = copy(self.curator)
        agreed.schema = self._study.published_schema  # whose names a table may spell otherwise
        own = guarantee_of(agreed, [*release.bounds, *described])
        dated = own.runs[0].model_copy(update={"date": run.date, "version": run.version})
        return release.model_copy(update={"guarantee": own.model_copy(update={"runs": (dated,)})})

    def _start(self) -> _Start:
        ours = self._study.fingerprint, self._name
        if self._journal.has("start"):
            start = self._journal.get("start", _Start)
            if (start.fingerprint, start.site) == ours:
                return start
        if self._journal.has(_FIRST_ROUND):
            raise StudyError(
                f"{self._journal.folder} is the record of another study or site. Give the study "
                "file and name that it began with, or choose another --out."
            )
        secret = X25519PrivateKey.generate().private_bytes_raw()
        return self._journal.put("start", _Start(fingerprint=ours[0], site=ours[1], secret=secret))

    def _check_table(self) -> None:
        digest = self.curator.confidential_digest()
        if not self._journal.has(_FIRST_ROUND):
            self._journal.put("table", digest)
        elif digest != self._journal.get("table", int):
            raise StudyError(
                "The table's values have changed since this study began, so its rounds would not "
                "fit together. Give the table as it was."
            )

    def _check_roster(self, roster: dict[str, Hello]) -> None:
        if self._answered:
            first = self._journal.get(_FIRST_ROUND, _Round).request
            _require(roster == first.roster, "changed the list of sites")
            return
        _require(set(roster) == set(self._study.keys), "left out a site, or added one")
        _require(
            roster[self._name] == self.hello
            and all(hello.is_from(site, self._study) for site, hello in roster.items()),
            "passed on a nonce that its site did not sign for this study",
        )

    def _questions(self, request: RoundRequest) -> list[Question]:
        return vetted(request.questions, self.curator.schema.columns)

    def _advance(self) -> None:
        if not self._answered:  # the first round has the count's own allowance
            self.curator.settle(*self.curator.allowances)
        self._answered += 1

    def _is_charged(self, ledger: Ledger) -> bool:
        return any(entry.purpose == self._purpose for entry in ledger.account().entries)


def _round(number: int) -> str:
    return f"round-{number:04}"


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise _refusal(fault)


def _refusal(fault: str) -> StudyError:
    return StudyError(
        f"The coordinator {fault}, so this site has stopped. Nothing more was revealed. Ask who "
        "runs it to start it again with the agreed study file and its first --out."
    )

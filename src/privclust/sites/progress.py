"""How far a study has come, and who is being waited for, in sentences."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from privclust.curator.curator import Curator
from privclust.network.line import printable
from privclust.sites.journal import RELEASE, Journal
from privclust.sites.study import Study
from privclust.support.numbers import exactly

Tell: TypeAlias = Callable[[str], None]


class StudyProgress:
    def __init__(self, tell: Tell, study: Study, journal: Journal) -> None:
        self._tell, self._last = tell, ""
        budget = f"ε = {exactly(study.terms.epsilon)}, δ = {exactly(study.terms.delta)}"
        self.say(f"Study: {study.parties.study}, with {len(study.keys)} sites, at {budget}")
        self.say(f"Fingerprint: {study.fingerprint}")
        if journal.has(RELEASE):
            self.say("This study has its release already. For a new run, all need new folders.")

    def waiting(self, names: Sequence[str]) -> None:
        if names:
            self.say(f"Waiting for {', '.join(names)}")

    def answered(self, number: int, curator: Curator) -> None:
        spent = 1 - curator.left if number else 0
        self.say(f"Round {number + 1}, with {spent:.0%} spent: {curator.draws[-1].purpose}")

    def say(self, sentence: str) -> None:
        if sentence != self._last:
            self._tell(printable(sentence))
        self._last = sentence

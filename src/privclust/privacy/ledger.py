"""A data set's total budget and every charge against it, in an SQLite file."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Self

from privclust.errors import BudgetError, FormatError, OutputError, ParameterError
from privclust.privacy.account import (
    EXACT,
    STOPPED_SHORT,
    UP,
    Account,
    Amount,
    Entry,
    as_written,
    digits,
)
from privclust.privacy.allowance import check_budget
from privclust.privacy.tight import TightAccount, tight_total

FORMAT = 2
"""That of a tight ledger. Any other keeps format 1."""
_APPLICATION_ID = int.from_bytes(b"PCLG")
_WAIT_SECONDS = 60
_TABLES = """
CREATE TABLE budget (epsilon TEXT NOT NULL, delta TEXT NOT NULL, checksum TEXT);
CREATE TABLE charges (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, unit TEXT NOT NULL, purpose TEXT NOT NULL,
    epsilon TEXT NOT NULL, delta TEXT NOT NULL, kept_epsilon TEXT
);
"""
_TIGHT = "ALTER TABLE budget ADD rho TEXT; ALTER TABLE charges ADD rho TEXT;"


@dataclass(frozen=True, init=False)
class Ledger:
    """A data set's total budget. This holds only a path, so every copy charges the same file.

    Parameters
    ----------
    path : str or path
        The file of a ledger that exists. `create` starts one.
    """

    path: Path

    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            object.__setattr__(self, "path", Path(os.path.realpath(path)))
        except (TypeError, ValueError):
            raise ParameterError(f"A ledger is named by its file's path, not {path!r}.") from None

    @classmethod
    def create(
        cls, path: str | os.PathLike[str], epsilon: float, delta: float, *, tight: bool = False
    ) -> Self:
        """Start a ledger.

        Parameters
        ----------
        path : str or path
            A file that does not exist yet.
        epsilon, delta : float
            The guarantee of all its runs together.
        tight : bool, default=False
            Compose the runs in zCDP, so that the same total buys more of them. Otherwise their
            ε and δ are added up.

        Returns
        -------
        Ledger
            The new ledger.
        """
        check_budget(epsilon, delta)
        rho = tight_total(epsilon, delta).rho if tight else None
        ledger = cls(path)
        try:
            ledger.path.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            raise OutputError(
                f"{path} exists already, and a ledger never replaces a file, as that could "
                "forget what was spent. Use it, or choose another name."
            ) from None
        except OSError as error:
            raise OutputError(
                f"Cannot create {path}: {error.strerror}. Choose a folder that you can write to."
            ) from None
        try:
            with ledger._connect() as database:
                database.executescript(
                    f"BEGIN; PRAGMA application_id = {_APPLICATION_ID};"
                    f"PRAGMA user_version = {FORMAT if tight else 1};"
                    f"{_TABLES} {_TIGHT if tight else ''}"
                )
                total = digits(as_written(epsilon)), digits(as_written(delta))
                database.execute("INSERT INTO budget (epsilon, delta) VALUES (?, ?)", total)
                if rho:
                    database.execute("UPDATE budget SET rho = ?", (digits(rho),))
                _commit(database)
        except BaseException:
            ledger.path.unlink()
            raise
        return ledger

    def account(self) -> Account:
        """Read the ledger.

        Returns
        -------
        Account
            The total, the charges, and what is left.
        """
        with self._transaction("DEFERRED") as (_, account):
            return account

    def check(self, epsilon: float, delta: float | None = None) -> None:
        """Refuse a bad file or too large an amount as `reserve` would, but charge nothing.

        Parameters
        ----------
        epsilon : float
            The run's ε.
        delta : float or None, default=None
            The run's δ. None takes the same share of the ledger's δ as `epsilon` does of its ε.
        """
        self.account().price(epsilon, delta)

    def rehearse(self, epsilon: float, delta: float | None, unit: str) -> None:
        """Fail as `reserve` would now, on a file that cannot be written too, but charge nothing.

        Parameters
        ----------
        epsilon : float
            The run's ε.
        delta : float or None
            The run's δ, as for `reserve`.
        unit : str
            The run's unit, as for `reserve`.
        """
        with self._transaction("IMMEDIATE") as (database, account):
            account.check_unit(unit)
            account.price(epsilon, delta)
            database.execute("UPDATE budget SET checksum = NULL")  # undone on leaving

    def reserve(
        self, epsilon: float, delta: float | None, unit: str, purpose: str, *, zcdp: bool = False
    ) -> "Charge":
        """Charge a run's whole amount. A fit that is given the ledger does this itself.

        Parameters
        ----------
        epsilon : float
            The run's ε.
        delta : float or None
            The run's δ. None takes the same share of the ledger's δ as `epsilon` does of its ε.
        unit : str
            `row`, or `person (COLUMN)`. It must be that of the earlier runs.
        purpose : str
            A few words for the record.
        zcdp : bool, default=False
            Vouch that the run is ρ-zCDP, for the ρ that `account().cost_of(epsilon, delta)` has.
            An (ε, δ) guarantee does not imply that, so without this a tight ledger takes only
            runs with δ = 0. Other ledgers ignore it.

        Returns
        -------
        Charge
            The charge, which is on the disk by now.
        """
        unit, purpose = (t.encode(errors="backslashreplace").decode() for t in (unit, purpose))
        with self._transaction("IMMEDIATE") as (database, account):
            account.check_unit(unit)
            amount = account.price(epsilon, delta)
            if account.tight and amount.delta and not zcdp:
                raise BudgetError(
                    "This ledger is tight, and a run with δ above 0 that was not made for it has "
                    "no known cost in zCDP. Give the ledger to the fit itself, or charge a run "
                    "with δ = 0. Nothing was charged."
                )
            number = len(account.entries) + 1
            time = datetime.now(UTC).isoformat(timespec="microseconds")
            row = [number, time, unit, purpose, digits(amount.epsilon), digits(amount.delta), None]
            row += [digits(amount.rho)] if account.tight else []
            database.execute(f"INSERT INTO charges VALUES ({', '.join('?' * len(row))})", row)
            _commit(database)
        entry = Entry(number, time, unit, purpose, amount, None)
        return Charge(self, entry, replace(account, entries=(*account.entries, entry)))

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[tuple[sqlite3.Connection, Account]]:
        """The checked contents. Whatever is not committed is undone on leaving."""
        if not os.path.isfile(self.path):  # noqa: PTH113 (Path.is_file can raise)
            raise ParameterError(
                f"There is no ledger at {self.path}. Check the path, or start one with "
                "`privclust ledger create`."
            )
        with self._connect() as database:
            if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise self._damaged()
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise FormatError(
                    f"{self.path} is a ledger of the newer format {version}, and this version "
                    f"reads format {FORMAT}. Upgrade privclust."
                )
            database.execute(f"BEGIN {kind}")
            if (
                version < 1
                or database.execute("PRAGMA quick_check").fetchall() != [("ok",)]
                or database.execute("SELECT checksum FROM budget").fetchall()
                != [(_checksum(database),)]
            ):
                raise self._damaged()
            yield database, _account(database)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.as_uri()}?mode=rw"  # which never creates a file
        try:
            with closing(
                sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
            ) as database:
                database.execute("PRAGMA synchronous = EXTRA")  # a commit outlives a power cut
                database.execute("PRAGMA fullfsync = ON")  # which macOS needs for that
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if not any(c in name for c in ("BUSY", "CANTOPEN", "READONLY", "FULL", "IOERR")):
                raise self._damaged() from None
            raise OutputError(
                f"Cannot use the ledger {self.path}: {error}. Check that you can write to it and "
                "to its folder, and that no other program holds it open."
            ) from None

    def _damaged(self) -> FormatError:
        return FormatError(
            f"{self.path} is not a privclust ledger, or is damaged. Check the path, or restore "
            "a copy that holds every charge."
        )


@dataclass(frozen=True)
class Charge:
    """An amount that has been paid, and may now be spent."""

    ledger: Ledger
    entry: Entry
    account: Account
    """The ledger with this charge as its last, whatever other runs have added since."""

    @property
    def delta(self) -> float:
        return float(self.entry.reserved.delta)

    def refund(self, spent_epsilon: float) -> None:
        """Return δ, and all but this ε. Only for a run that stopped, having spent no more.

        A tight ledger keeps the same share of the run's ρ.
        """
        self._amend("kept_epsilon = ?", self._kept(spent_epsilon))

    def lower(self, spent_epsilon: float) -> None:
        """The same on a plain ledger, for a run that has spent its δ."""
        purpose = self.entry.purpose + STOPPED_SHORT + digits(self.entry.cost.epsilon)
        self._amend("epsilon = ?, purpose = ?", self._kept(spent_epsilon), purpose)

    def _kept(self, spent_epsilon: float) -> str:
        if not 0 <= spent_epsilon <= float(self.entry.reserved.epsilon):
            raise ParameterError(f"A charge of {self.entry.reserved} cannot keep {spent_epsilon}.")
        return digits(self.entry.kept_for(spent_epsilon))

    def _amend(self, assignments: str, *values: str) -> None:
        with self.ledger._transaction("IMMEDIATE") as (database, account):
            if self.entry not in account.entries:
                raise BudgetError("This charge was refunded already, or the ledger was replaced.")
            database.execute(
                f"UPDATE charges SET {assignments} WHERE number = ?", (*values, self.entry.number)
            )
            _commit(database)


def _account(database: sqlite3.Connection) -> Account:
    (total,), charges = _rows(database)
    entries = []
    for number, time, unit, purpose, epsilon, delta, kept, *rho in charges:
        reserved, after_refund = Amount(*map(Decimal, (epsilon, delta, *rho))), None
        if kept is not None:
            kept_rho = UP.divide(EXACT.multiply(reserved.rho, Decimal(kept)), reserved.epsilon)
            after_refund = Amount(Decimal(kept), rho=kept_rho)
        entries.append(Entry(int(number), time, unit, purpose, reserved, after_refund))
    budget = Amount(*map(Decimal, total))
    return (TightAccount if budget.rho else Account)(budget, tuple(entries))


def _rows(database: sqlite3.Connection) -> list[list[tuple[str, ...]]]:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    total = f"SELECT epsilon, delta{', rho' if version > 1 else ''} FROM budget"
    queries = total, "SELECT * FROM charges ORDER BY number"
    return [database.execute(query).fetchall() for query in queries]


def _checksum(database: sqlite3.Connection) -> str:
    """SQLite does not notice a changed digit or a lost row, and either could hide spending."""
    return hashlib.sha256(json.dumps(_rows(database), default=repr).encode()).hexdigest()


def _commit(database: sqlite3.Connection) -> None:
    database.execute("UPDATE budget SET checksum = ?", (_checksum(database),))
    database.execute("COMMIT")

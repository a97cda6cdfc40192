"""`privclust ledger`: start a data set's total budget, and see what it has paid for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli.paths import output_path
from privclust.cli.terminal import say

if TYPE_CHECKING:
    from privclust.privacy.ledger import Ledger

ledger = typer.Typer(no_args_is_help=True, help="Keep a data set's total privacy budget.")

LedgerPath = Annotated[
    Path, typer.Argument(metavar="FILE", parser=output_path, help="The ledger's file.")
]


@ledger.command()
def create(
    file: LedgerPath,
    epsilon: Annotated[float, typer.Option(metavar="E", help="The total ε of all runs.")],
    delta: Annotated[
        float, typer.Option(metavar="D", help="The total δ of all runs, such as 1e-6.")
    ],
    tight: Annotated[
        bool,
        typer.Option(
            "--tight", metavar="", help="Compose the runs in zCDP, so that the total buys more."
        ),
    ] = False,
) -> None:
    """Start a ledger. An existing file is never replaced."""
    from privclust.privacy.ledger import Ledger

    _show(Ledger.create(file, epsilon, delta, tight=tight))


@ledger.command()
def show(
    file: LedgerPath,
    epsilon: Annotated[
        float | None,
        typer.Option(metavar="E", help="Count the runs of this ε that fit; if absent, the last's."),
    ] = None,
    delta: Annotated[
        float | None, typer.Option(metavar="D", help="Their δ; if absent, the ledger's share.")
    ] = None,
) -> None:
    """List each run's charge, what is left, and how many more runs fit."""
    from privclust.privacy.ledger import Ledger

    _show(Ledger(file), epsilon, delta)


def _show(book: "Ledger", epsilon: float | None = None, delta: float | None = None) -> None:
    from privclust.privacy.account import charges, outlook, totals

    account = book.account()
    runs, sentences = charges(account), outlook(account, epsilon, delta)
    lines = [*runs, *totals(account)]
    # Padded by hand, as a table that is fitted to the terminal would cut digits off.
    padded = [
        _pad(["", *(line.label for line in lines)]),
        *(
            _pad([column, *_on_the_point([line.amounts[column] for line in lines])])
            for column in lines[0].amounts
        ),
        _pad(["When (UTC)", *(line.time for line in lines)]),
    ]
    purposes = ["Purpose", *(line.purpose for line in lines)]
    heading, *rows = ("  ".join(cells).rstrip() for cells in zip(*padded, purposes, strict=True))

    _line(f"Ledger: {book.path}")
    _line(f"Unit: {account.unit or 'set by the first run'}")
    say()
    say(heading, "bold")
    for row in (*rows[: len(runs)], "-" * len(heading), *rows[len(runs) :]):
        _line(row)
    say("\n".join(["", *sentences]))


def _line(text: str) -> None:
    say(text.replace("\n", r"\n"))  # so that a name cannot pass for a line of the account


def _pad(cells: Sequence[str]) -> list[str]:
    width = max(map(len, cells))
    return [cell.ljust(width) for cell in cells]


def _on_the_point(numbers: Sequence[str]) -> list[str]:
    parts = [number.partition(".") for number in numbers]
    width = max(len(whole) for whole, _, _ in parts)
    return [whole.rjust(width) + point + fraction for whole, point, fraction in parts]

"""A finished result in words: its segments, its guarantee, and which files may be shared."""

from collections.abc import Sequence
from pathlib import Path

from privclust.cli.segments import show_segments
from privclust.cli.terminal import say, show_bullet
from privclust.privacy.guarantee import Guarantee
from privclust.release import Release
from privclust.runs.folder import Result
from privclust.support.html import counted


def show_result(result: Result) -> None:
    show_clusters(result.release, result.convergence)
    show_guarantee(result.release.guarantee)
    say()
    show_files(result.shareable, result.confidential)


def show_clusters(release: Release, convergence: tuple[int, bool] | None) -> None:
    show_segments(release)
    if convergence:
        iterations, converged = convergence
        outcome = "Converged" if converged else "Did not converge"
        found = counted(len(release.sizes), "cluster")
        say(f"{outcome} in {counted(iterations, 'iteration')}, and found {found}.")
    for note in release.notes:
        say(f"Note: {note}", "yellow")
    say()


def show_guarantee(guarantee: Guarantee) -> None:
    headline, *sentences = str(guarantee).split("\n")
    say(headline, "bold green" if guarantee.shareable else "bold red")
    for sentence in sentences:
        show_bullet(sentence)


def show_files(shareable: Sequence[Path], confidential: Sequence[Path]) -> None:
    for heading, files in (
        ("May be shared, under this guarantee:", shareable),
        ("Confidential. Do not share:", confidential),
    ):
        if files:
            say(heading, "bold")
        for file in files:
            say(f"  {file}")

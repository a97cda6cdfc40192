"""A recommendation for each purpose. The guarantee picks the family, and the scores pick within."""

from typing import NamedTuple

from privclust.evaluate.compare.commands import Commands
from privclust.evaluate.compare.comparison import (
    LEAST_KEPT,
    LEAST_SHOWN,
    Comparison,
    Entry,
    most_protective,
)
from privclust.evaluate.compare.methods import Family

_UNRELATED = 0.2
_LARGE_EPSILON = 3
DOING_WELL = (
    f"A run does well if it keeps {LEAST_KEPT:.0%} of plain k-means' score, and a release must "
    f"also show {LEAST_SHOWN:.0%} of its figures. The advice is the most protective setting that "
    "did well in every run, as did every less protective one."
)


class Advice(NamedTuple):
    words: str
    command: str = ""
    """Only for a setting that is recommended."""


def advise(comparison: Comparison, commands: Commands) -> dict[str, Advice]:
    def choice(family: Family, guarantee: str) -> Advice:
        entries = comparison.rivals(family)
        words, command = _alarm(entries) or _choice(comparison, entries, commands)
        return Advice(f"{words} {guarantee}", command)

    return {
        "To publish": choice("private", "Only the private methods protect each person."),
        "To share a copy": choice("synthetic", "Only a synthetic copy protects each person."),
        "To share real lines": choice("grouped", "A k-anonymous copy is still personal data."),
        "To outsource": Advice(_outsourcing(comparison)),
    }


def _alarm(entries: list[Entry]) -> Advice | None:
    if refuted := ", ".join(entry.method.name for entry in entries if entry.refuted):
        return Advice(
            f"Publish nothing yet: the membership test found more than ε in {refuted}. "
            "Run it again, and if that recurs, report it as a bug in privclust."
        )
    return None


def _outsourcing(comparison: Comparison) -> str:
    ran = {entry.method.name: entry for entry in comparison.ran("outsourced")}
    advice = "Only ckks keeps the rows from the server"
    if ckks := ran.get("ckks"):
        advice += f": it scored ARI {ckks.ari:.2f} in {ckks.mean('seconds'):,.0f} s."
    else:
        advice += ", and it was not run here."
    if (ppcm := ran.get("ppcm")) and ppcm.leak:
        advice += (
            f" ppcm scored ARI {ppcm.ari:.2f}, but use it only with a server that you trust. On "
            f"what the server sees, the {ppcm.leak.measure} is {ppcm.leak.value:.2f}."
        )
    return advice


def _choice(comparison: Comparison, entries: list[Entry], commands: Commands) -> Advice:
    if not (ran := [entry for entry in entries if entry.runs]):
        return Advice("No suitable method could run.")
    if (plain := comparison.plain.ari) < _UNRELATED:
        return Advice(
            f"Even plain k-means scores only ARI {plain:.2f} against the label, so these scores "
            "cannot pick a method. Compare again with the label in --exclude."
        )
    if best := most_protective(entries):
        large = best.method.publish and (best.setting or 0) > _LARGE_EPSILON
        weak = " So large an ε protects little." if large else ""
        return Advice(f"Take {_record(best)}{weak}", commands.of(best))
    # The weakest settings, since one that failed there rules out its method's others.
    weakest = {entry.method.name: entry for entry in ran}.values()
    nearest = max(weakest, key=lambda entry: entry.worst("kept") or 0)
    return Advice(
        "Nothing did well throughout, so nothing is recommended; fewer clusters or columns may "
        f"help. The best at its weakest setting was {_record(nearest)}"
    )


def _record(entry: Entry) -> str:
    shown = entry.worst("shown")
    figures = "" if shown is None else f", and showed {shown:.0%} of the figures"
    return (
        f"{entry.method.name} at {entry.label}. Over {len(entry.runs):,} run(s), at worst it kept "
        f"{max(entry.worst('kept') or 0, 0):.0%} of plain k-means' score{figures}."
    )

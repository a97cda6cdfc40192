"""A recommendation for each purpose. The guarantee picks the family, and the scores pick within."""

from privclust.evaluate.compare.comparison import Comparison, Entry

ENOUGH = 0.9
"""The share of plain k-means' ARI that a recommended setting must keep in every run."""
_UNRELATED = 0.2
_LARGE_EPSILON = 3


def advise(comparison: Comparison) -> dict[str, str]:
    return {
        "To publish": _publishing(comparison),
        "To share a copy": _sharing(comparison),
        "To outsource": _outsourcing(comparison),
    }


def _publishing(comparison: Comparison) -> str:
    entries = comparison.ran("private")
    choice = _choice(comparison, entries, "cluster", "--epsilon")
    only = "Only the private methods give a guarantee for each person."
    return _alarm(entries) or f"{choice} {only}"


def _sharing(comparison: Comparison) -> str:
    entries = comparison.ran("synthetic")
    # The other grouping methods publish ranges, whose ends are people's real values.
    grouped = [entry for entry in comparison.ran("grouped") if entry.method.name == "mdav"]
    return _alarm(entries) or (
        f"Only a synthetic copy has a guarantee for each person. "
        f"{_choice(comparison, entries, 'protect', '--epsilon')}"
    ) + _in_lines(comparison, grouped)


def _in_lines(comparison: Comparison, grouped: list[Entry]) -> str:
    if not grouped or comparison.plain.ari < _UNRELATED:
        return ""
    return (
        " If the analyst needs a line for each real person, a k-anonymous copy is still personal "
        f"data. {_choice(comparison, grouped, 'protect', '--group-size')}"
    )


def _alarm(entries: list[Entry]) -> str:
    refuted = ", ".join(entry.method.name for entry in entries if entry.refuted)
    return refuted and (
        f"Publish nothing yet: the membership test found more than ε in {refuted}. "
        "Run it again, and if that recurs, report it as a bug in privclust."
    )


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


def _choice(comparison: Comparison, entries: list[Entry], command: str, option: str) -> str:
    """The most protective setting that keeps enough."""
    plain = comparison.plain.ari
    if not entries:
        return "No suitable method could run."
    if plain < _UNRELATED:
        return (
            f"Even plain k-means scores only ARI {plain:.2f} against the label, so these scores "
            "cannot pick a method. Compare again with the label in --exclude."
        )
    if good := [entry for entry in entries if min(entry.aris) >= ENOUGH * plain]:
        best = min(good, key=lambda e: (e.method.parameter.settings.index(e.setting), -e.ari))
        verdict = (
            f"The most protective setting that always kept {ENOUGH:.0%} of plain k-means' ARI is"
        )
    else:
        best = max(entries, key=lambda entry: entry.ari)
        verdict = f"No setting always kept {ENOUGH:.0%} of plain k-means' ARI. The nearest is"
    large = best.method.audited and (best.setting or 0) > _LARGE_EPSILON
    weak = " So large an ε protects little." if large else ""
    return (
        f"{verdict} `privclust {command} --method {best.method.name} {option} "
        f"{best.setting:g}`, with {best.ari:.2f} against {plain:.2f}.{weak}"
    )

"""The command that runs the compared job for real, by one method and at one setting."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from privclust.evaluate.compare.comparison import Entry
from privclust.runs.methods import private_parameters
from privclust.support.names import may_hold_password


@dataclass(frozen=True)
class Commands:
    reading: Sequence[str]
    """The table and the options that read it."""
    bounds: Sequence[str]
    """Any --bounds options."""
    clusters: int
    categories: Sequence[str] = ()
    """The columns that a grouped copy was scored without."""

    def of(self, entry: Entry) -> str:
        name, setting = entry.method.name, f"{entry.setting:g}"
        command, out, options = "protect", "copy", [*self.bounds, "--epsilon", setting]
        if entry.method.family == "private":
            command, out = "cluster", "segments"
            if "n_clusters" in private_parameters(name):
                options += ["-k", str(self.clusters)]
        elif entry.method.family == "grouped":
            options = [*excluding(self.categories), "--group-size", setting]
        reading = map(without_password, self.reading)
        return shlex.join(
            ["privclust", command, *reading, "--method", name, *options, "--out", out]
        )


def excluding(names: Sequence[str]) -> list[str]:
    """
    >>> excluding(["a", "b,c"]), excluding([])
    (['--exclude', 'a,"b,c"'], [])
    """
    quoted = ('"{}"'.format(n.replace('"', '""')) if {*n} & {*',"'} else n for n in names)
    return ["--exclude", ",".join(quoted)] if names else []


def without_password(word: str) -> str:
    return "URL" if may_hold_password(word) else word

"""`privclust check`: a table and its schema in, what a run would read out."""

from typing import TYPE_CHECKING

from privclust.cli import terminal
from privclust.cli.options import TablePath, reads_table

if TYPE_CHECKING:
    from privclust.tables.options import ReadOptions


@reads_table
def check(table: TablePath, *, reading: "ReadOptions") -> None:
    """Read a table as a run would, to find a schema's mistakes. This spends no privacy."""
    with terminal.progress_bar() as progress:
        from privclust.cli.segments import show_table
        from privclust.engines.threads import Threads
        from privclust.tables.inspection import check_table

        found = check_table(table, reading, Threads(progress=progress), terminal.show_notices)

    def shown(count: int | None) -> str:
        return "-" if count is None else f"{count:,}"

    terminal.say(f"{'People' if found.of_people else 'Rows'}: {found.units:,}", "bold")
    terminal.say()
    show_table(
        [
            ["column", *found.filled],
            ["with a value", *map(shown, found.filled.values())],
            ["beyond the bounds", *(shown(found.beyond.get(name)) for name in found.filled)],
        ]
    )
    if steps := found.cohort:
        show_table(
            [
                ["cohort, after", *(step.name for step in steps)],
                ["rows", *(shown(step.rows) for step in steps)],
                ["people", *(shown(step.people) for step in steps)],
            ]
        )
    for column, group, units, cells in found.caught:
        examples = f", such as {', '.join(cells)}" if cells else ""
        terminal.show_bullet(f"{column} = {group}: {units:,}{examples}")
    for column, units in found.broken.items():
        terminal.show_bullet(f"The rule of {column} is broken by {units:,}.")
    if matches := found.matches.values():
        show_table(
            [
                ["further table", *found.matches],
                ["rows", *(shown(each.rows) for each in matches)],
                ["rows matched", *(shown(each.matched) for each in matches)],
                ["people with a row", *(shown(each.people) for each in matches)],
            ]
        )
    terminal.say(
        "CONFIDENTIAL: these counts are exact. Use them to mend mistakes. Bounds or levels that "
        "are tuned by them come from the data, and are outside the guarantee.",
        "bold red",
    )

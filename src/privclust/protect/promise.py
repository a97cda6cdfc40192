"""What a k-anonymous copy promises, and what it does not."""

from collections.abc import Iterator, Sequence

from privclust.privacy.guarantee import Guarantee


def promise(
    size: int, ranges: bool, by_person: bool, sensitive: Sequence[str], diversity: int | None
) -> Guarantee:
    units, names = "people" if by_person else "rows", ", ".join(map(repr, sensitive))
    values = f"published values, other than those of {names}," if sensitive else "published values"
    protects = [
        f"Each combination of {values} is shared by {size} or more {units}, so those values alone "
        "cannot say which line of a group is whose."
    ]
    if diversity:
        each = f"each of {names}" if len(sensitive) > 1 else names
        protects.append(
            f"Each group holds {diversity} or more different values of {each}, blanks aside."
        )
    limits = [
        *(_of_sensitive(names, diversity) if sensitive else ()),
        "Where a group's members are alike in a column, the copy shows that value for each of "
        "them, and anyone who can place a person in the group learns it.",
        "The ends of a range are members' real values, the table's extremes among them, and "
        "every category in a group is listed, even if one member alone has it."
        if ranges
        else "Whoever knows the other members of a group, or that their cells were missing, "
        "can undo its mean and get the last member's value. An extreme value shows through "
        "its group's mean, and a group's category may be one member's alone.",
        "Two copies that share people can be intersected, which can single a person out.",
        "The copy is made from the exact data with no noise, so it can show that someone is in "
        f"the table, and it shows the number of {units}. This is not differential privacy.",
    ]
    if not by_person:
        limits.append(
            "No person column was given, so groups count rows. A person with several rows may "
            "fill a group alone."
        )
    return Guarantee(
        kind="k-anonymity",
        group_size=size,
        unit="person" if by_person else "row",
        protects=tuple(protects),
        discloses=tuple(limits),
    )


def _of_sensitive(names: str, diversity: int | None) -> Iterator[str]:
    yield (
        f"The sensitive values, {names}, are each line's own: exact, unclipped, and blank where "
        "missing. They are not k-anonymous. Whoever knows one of a person's may find that "
        "person's line by it, and read the rest."
    )
    if not diversity:
        yield (
            "No diversity was asked for, so a whole group may share one sensitive value, which "
            "is then disclosed for all its members."
        )
        return
    yield (
        "Diversity only counts values. All but one of a group may still share a value, different "
        "values may be close or mean the same, and whoever can rule some out, or knows the other "
        "members' values, may learn a person's."
    )
    yield (
        "Groups with too few values were merged. Whoever knows the members' other columns may "
        "work out the groups before the merging, and so narrow down or learn a sensitive value."
    )

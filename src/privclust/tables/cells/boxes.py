"""Telling a survey's ticked boxes, where `3,4` is boxes 3 and 4, from decimal commas."""

import polars as pl

_BOX = "[1-9][0-9]?"


def lists_boxes(sample: pl.Series) -> bool:
    """Whether the numbers after the commas are those before them, and none is in a cell twice."""
    if sample.dtype != pl.String or sample.str.contains(",", literal=True).sum() < 10:
        return False
    cells = sample.str.replace_all(" ", "", literal=True)
    fitting = cells.filter(cells.str.contains(f"^{_BOX}(,{_BOX})*$"))
    answers = [list(map(int, cell.split(","))) for cell in fitting]
    several = [boxes for boxes in answers if len(boxes) > 1]
    distinct = sum(len(set(boxes)) == len(boxes) for boxes in several)
    if distinct < 0.99 * int(cells.str.contains("[0-9],[0-9]").sum()):
        return False
    if sum(len(boxes) > 2 for boxes in several) > 1:
        return True
    first = {boxes[0] for boxes in answers}
    later = {box for boxes in several for box in boxes[1:]}
    # A few decimals may lack a 3,3 by chance, but they will hardly all ascend too.
    enough = len(several) >= (10 if all(boxes == sorted(boxes) for boxes in several) else 60)
    return enough and len(later) > 1 and 2 * len(first & later) >= len(first | later)

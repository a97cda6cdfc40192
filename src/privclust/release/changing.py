"""The same segments with a new description, or in a new order."""

from typing import Any

import numpy as np

from privclust.clustering.space import categories_of
from privclust.release.description import Description, Profile
from privclust.release.parts import in_order
from privclust.release.release import Release
from privclust.tables.schema import Schema


def with_description(
    release: Release, description: Description, schema: Schema, notes: list[str]
) -> Release:
    """The same segments, whose sizes and categories are now the description's."""
    (sizes,) = description.of("size")
    profiles = [
        Profile.of(category.name, category.weight, list(description.of("share", category.name)))
        for category in categories_of(schema.columns)
    ]
    stale = release.description.notes if release.description else ()
    changes = {
        "description": description.model_copy(update={"notes": tuple(notes)}),
        "schema_": schema,
        "sizes": [int(size or 0) for size in sizes.estimates],
        "size_margins": sizes.margins,
        "categories": profiles,
        "notes": (*(note for note in release.notes if note not in stale), *notes),
    }
    return release.model_copy(update=changes)


def reordered(release: Release, order: list[int]) -> Release:
    """The same segments, with the same units in each, in other places."""
    places = np.append(np.argsort(order), -1)
    changes: dict[str, Any] = {
        "center_levels": {
            n: [rows[at] for at in order] for n, rows in release.center_levels.items()
        },
        "categories": [profile.reordered(order) for profile in release.categories],
    }
    if release.cell_clusters is None:
        changes["precedence"] = places[list(release.labeller(by_place=True).labels)].tolist()
    else:
        changes["cell_clusters"] = places[release.cell_labels].tolist()
    if release.description:
        figures = [each.reordered(order) for each in release.description.figures]
        changes["description"] = release.description.model_copy(update={"figures": figures})
    lists = "centers", "margins", "sizes", "size_margins", "stability", "names_"
    return in_order(release, order, *lists).model_copy(update=changes)

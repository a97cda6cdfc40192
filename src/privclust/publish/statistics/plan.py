"""The description: divide the budget among the statistics, and ask their questions together."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from privclust.curator.curator import Curator
from privclust.model.figures import Description, Figures, Profile, in_stored_order
from privclust.model.record import Record
from privclust.model.space import Bounds, categories_of
from privclust.publish.statistics.base import Context, Measured, Measuring, Statistic
from privclust.publish.statistics.dropped import least_dropped
from privclust.publish.statistics.registry import STATISTICS
from privclust.publish.statistics.sampling import with_sampling
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats
from privclust.support.names import listed


def describe(
    release: Record, curator: Curator, bounds: Mapping[str, Bounds], sizes: Floats
) -> Record:
    """The release with its description, for all that is left of the allowance.

    `bounds` are of every numeric column, and `sizes` are a guess at the segments', to plan by.
    """
    release = release.model_copy(update={"blanks_apart": True})
    context = Context(release, curator, bounds, sizes)
    dropped = least_dropped(context, curator)
    tasks = _divide_budget([statistic(context) for statistic in STATISTICS], curator.left)
    notes: list[str] = []
    for measured in _measure_together(tasks, curator):
        context.figures |= {each.key: each for each in measured.figures}
        notes += measured.notes
    figures = in_stored_order(with_sampling(context), context.columns)
    notes += _blank_note(figures, context.described_by("mean") + context.described_by("share"))
    description = Description(
        figures=figures,
        bounds=dict(bounds),
        notes=tuple(notes),
        apart=context.apart,
        least_dropped=dropped,
        **context.details,
    )
    return _with_description(release, description, curator.schema)


def _divide_budget(statistics: Sequence[Statistic], budget: float) -> Iterator[Measuring]:
    claims = [statistic.weights() for statistic in statistics]
    total = math.fsum(weight for weights in claims for weight in weights.values())
    for statistic, weights in zip(statistics, claims, strict=True):
        if any(weights.values()):
            yield statistic.measure({why: budget * w / total for why, w in weights.items()})


def _measure_together(tasks: Iterable[Measuring], curator: Curator) -> Iterator[Measured]:
    waiting = {task: next(task) for task in tasks}
    while waiting:
        stage = min(ask.stage for ask in waiting.values())
        due = {task: ask.questions for task, ask in waiting.items() if ask.stage == stage}
        questions = [question for own in due.values() for question in own]
        answers = iter(curator.ask_together(questions) if questions else [])
        for task, own in due.items():
            try:
                waiting[task] = task.send(list(islice(answers, len(own))))
            except StopIteration as finished:
                del waiting[task]
                yield finished.value


def _blank_note(figures: list[Figures], columns: Iterable[str]) -> Iterator[str]:
    shown = {f.column for f in figures if f.kind.main and set(f.estimates) != {None}}
    if blank := [name for name in columns if name not in shown]:
        yield (
            f"No figure of {listed(blank)} stands out from the noise. There are too few "
            "values for this ε, or the cells did not read as the declared numbers or levels."
        )


def _with_description(release: Record, description: Description, schema: Schema) -> Record:
    """The same segments, whose sizes and categories are now the description's."""
    (sizes,) = description.of("size")
    profiles = [
        Profile.of(category.name, category.weight, list(description.of("share", category.name)))
        for category in categories_of(schema.columns)
    ]
    stale = release.description.notes if release.description else ()
    changes = {
        "description": description,
        "schema_": schema,
        "sizes": [int(size or 0) for size in sizes.estimates],
        "size_margins": sizes.margins,
        "categories": profiles,
        "notes": (*(note for note in release.notes if note not in stale), *description.notes),
    }
    return release.model_copy(update=changes)

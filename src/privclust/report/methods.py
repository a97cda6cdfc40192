"""A paragraph for a paper's methods, from the release alone."""

from collections.abc import Iterator

from privclust.model.contrasts import has_contrasts, reference_place
from privclust.model.record import Record
from privclust.model.space import without_outcomes
from privclust.report.forest import adjusted_for
from privclust.report.rules import rules_of
from privclust.report.whom import units_of
from privclust.support.html import counted
from privclust.support.numbers import exactly

MOST_NAMED = 12
_METHODS = {
    "kmeans": "k-means",
    "spectral": "spectral clustering",
    "affinity": "affinity propagation",
    "dbscan": "density-based clustering",
    "hierarchical": "hierarchical clustering",
    "mixture": "a latent class (mixture) model",
}


def methods_of(release: Record) -> str:
    """Empty for a release that has no intervals about a population."""
    figures = release.description.figures if release.description else []
    return " ".join(_sentences(release)) if any(each.population for each in figures) else ""


def _sentences(release: Record) -> Iterator[str]:
    schema, guarantee, description = release.schema_, release.guarantee, release.description
    assert description
    if schema.cohort:
        yield f"We included {schema.cohort.in_words}."
    unused = {*release.columns} - release.clustered
    unused |= {each.name for each in release.categories if not each.weight}
    names = [c.label or n for n, c in without_outcomes(schema.columns).items() if n not in unused]
    yield (
        f"We divided {units_of(release)} into {counted(len(release.sizes), 'segment')} by "
        f"{_METHODS.get(release.method, release.method)} in privclust, on "
        f"{', '.join(names) if len(names) <= MOST_NAMED else counted(len(names), 'variable')}."
    )
    if rules := rules_of(release):
        yield f"They were then replaced by a decision tree of {counted(len(rules), 'rule')}."
    if guarantee.shareable:
        yield (
            f"The segments and all figures together satisfy differential privacy for each "
            f"{'person' if schema.person else 'row'}, with ε = {exactly(guarantee.epsilon)} and "
            f"δ = {exactly(guarantee.delta)}."
        )
    else:
        yield "This run is not private."
    if schema.survey and description.weighting:
        yield (
            f"The segments were found without weights, and described with the survey weight "
            f"{schema.survey.weight}, capped at {schema.survey.most:,.12g}. Sampling error allows "
            f"for a design effect of {description.weighting.design_effect:.1f} (Kish's, times "
            f"{schema.survey.design_effect:g}), and not for strata or primary sampling units."
        )
    for table in list(description.life_tables.values())[:1]:
        yield (
            f"Survival was estimated by a life table of {len(table.events[0]) - 1} equal steps, "
            "and hazard ratios by the Mantel-Haenszel method."
        )
    if has_contrasts(release):
        yield f"The reference segment was “{release.names[reference_place(release)]}”."
    if adjusted := adjusted_for(release):
        yield f"Adjusted contrasts were standardised directly over the shared strata of {adjusted}."
    yield (
        "The 95% confidence intervals allow for the privacy noise and for sampling, take the "
        "segments' definitions as fixed, and are not corrected for multiple comparisons."
    )

"""The guarantee of a private fit, in sentences that a privacy officer can read."""

import math
from collections.abc import Sequence

from privclust.curator.curator import Curator
from privclust.privacy.guarantee import Guarantee, exactly
from privclust.release import Bounds

SEEDED = Guarantee(
    kind="none",
    discloses=(
        "The noise came from a seed, and whoever knows or guesses the seed can remove it. "
        "Treat this result as you would the table itself, and run without a seed to publish.",
    ),
)


def guarantee_of(curator: Curator, bounds: Sequence[Bounds]) -> Guarantee:
    if curator.terms.seeded:
        return SEEDED.model_copy(update={"draws": curator.draws})
    epsilon, delta = curator.terms.epsilon, curator.delta
    person, columns = curator.schema.person, curator.schema.columns
    slack = f", plus a probability of {exactly(delta)}" if delta else ""
    unit, weaker = (
        "any one row",
        "Someone with several rows is protected less, as each counts apart.",
    )
    if person:
        unit = "any one person's rows"
        weaker = (
            f"A person is one value of {person!r}. Someone recorded under several values, "
            "or sharing one with others, is protected less."
        )
    public = ["The column names and the settings of the run are treated as public."]
    if any(column.source == "declared" for column in bounds):
        public.append("Declared bounds are treated as public: they must not come from the data.")
    if any(column.categories for column in columns.values()):
        public.append(
            "Declared categories are treated as public: they must not come from the data."
        )
    if curator.inferred:
        public.append(
            f"Inferred from the table, without noise: {'; '.join(curator.inferred)}. These choices "
            "are not protected: one row can change them, and the guarantee holds only between "
            "tables for which they come out the same. A schema can pin a file's layout."
        )
    return Guarantee(
        kind="differential-privacy",
        epsilon=epsilon,
        delta=delta,
        unit="person" if person else "row",
        protects=(
            f"Adding or removing {unit} of the table, as it was read, changes the chance of "
            f"any result by a factor of at most {_odds(epsilon)}{slack}, whatever else a "
            "reader knows.",
            *_cautions(epsilon, delta),
        ),
        discloses=(
            weaker,
            "The result does reveal patterns in the table as a whole. Each row's label is "
            "confidential and is not covered.",
            "Every further run on the same people spends more: ε and δ add up.",
        ),
        public=tuple(public),
        draws=curator.draws,
    )


def _odds(epsilon: float) -> str:
    # Rounded up, so that the sentence never promises more than ε does.
    return f"{math.ceil(100 * math.exp(epsilon)) / 100:,.2f}" if epsilon < 20 else f"e^{epsilon}"


def _cautions(epsilon: float, delta: float) -> list[str]:
    cautions = []
    if epsilon > 10:
        cautions.append("At so large an ε, that is little or no protection in practice.")
    if delta > 1e-4:
        cautions.append("This δ is large: it should be well below 1 / the number of people.")
    return cautions

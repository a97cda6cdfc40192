"""The guarantee of a private fit, in sentences that a privacy officer can read."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from importlib.metadata import version

from privclust.curator.curator import ITEMS_PURPOSE, Curator
from privclust.model.codes import Code
from privclust.model.directions import directions_of
from privclust.model.earlier import Earlier
from privclust.model.record import Record
from privclust.model.space import Bounds
from privclust.privacy.account import Account, Amount, as_written
from privclust.privacy.guarantee import Guarantee, Run, Source, Unit, treating_as_public
from privclust.privacy.parties import Parties
from privclust.schema.columns import by_kind
from privclust.schema.schema import Schema
from privclust.support.names import listed
from privclust.support.numbers import exactly
from privclust.support.sentences import Sentence, code_of, without_codes

SEEDED = Guarantee(
    kind="none",
    discloses=(
        "The noise came from a seed, and whoever knows or guesses the seed can remove it. "
        "Treat this result as you would the table itself, and run without a seed to publish.",
    ),
)

_UNPROTECTED = Guarantee(
    kind="none",
    discloses=(
        "The segments come from a release with no guarantee, so their description has none. "
        "Treat this result as you would the tables themselves.",
    ),
)
_TRUST = (
    "Central: the holder, and every machine that ran privclust for them, saw the rows and is "
    "trusted. Readers of the result are not. It is published once, and answers no queries."
)
_LATER_TRUST = " A later description was made by one holder, who saw its rows and is trusted."
# These two outlive later descriptions and merges, and must stay true there.
_AFFIRMED = (
    "Some merged releases were affirmed to be of different people, which privclust cannot verify. "
    "Of those, only the largest ε and δ are counted, and the draws of the one with that ε. For "
    "someone who is in several, their ε and δ add up."
)
_OVERLAPPING = (
    "Someone who is in several merged releases counts once for each in the segments, and in sizes "
    "that were not measured again."
)
_AT_SITES = ("whatever each site left to inference in reading its own file, such as the header",)
_COPY_BIASES = (
    "Values are clipped to their column's bounds. Rare values and levels can vanish, and noise can "
    "bring in some that nobody has.",
    "Relations within a segment are kept only in part, so lines can hold impossible combinations.",
    "An interval or a p-value that is computed on the copy leaves out the noise, and is too sure.",
)
_BIASES = (
    "Values beyond a column's declared bounds are clipped to them, which pulls a mean inward.",
    "Where bounds are estimated, or distances from a centre are cut, extreme values too few to "
    "stand out from the noise are cut too, so a mean can miss them.",
    "Small groups can merge into others or vanish, and small segments have wider intervals.",
    "Figures are cut at what is possible, such as a share at 0 and 1, which shifts those near it.",
    "Missing and unreadable cells are skipped, so a figure is of those with a recorded value.",
)


def cost_of_refusing(curator: Curator, alone: str) -> str:
    """What a table that proved too small has cost: this, unless sites were charged."""
    return "was charged in full at every site" if curator.terms.parties else alone


def guarantee_of(curator: Curator, bounds: Sequence[Bounds]) -> Guarantee:
    if curator.terms.seeded:
        return SEEDED.model_copy(update={"draws": curator.draws})
    epsilon, delta = curator.terms.epsilon, curator.delta
    person, columns = curator.schema.person, curator.schema.columns
    weaker = "Someone with several rows is protected less, as each counts apart."
    if person:
        weaker = (
            f"A person is one value of {person!r}. Someone recorded under several values, "
            "or sharing one with others, is protected less."
        )
    public = ["The column names and the settings of the run are treated as public."]
    if any(column.source == "declared" for column in bounds):
        public.append("Declared bounds are treated as public: they must not come from the data.")
    if by_kind(columns).categories.keys() - curator.discovered:
        public.append(
            "Declared categories are treated as public: they must not come from the data."
        )
    if by_kind(columns).sets.keys() - curator.discovered_items:
        public.append("Declared items are treated as public: they must not come from the data.")
    if any(not each.themes for each in directions_of(columns)):
        public.append(
            "Whatever made the vectors is treated as public: it must not have been fitted on "
            "these rows, and a row's vector must come from that row alone."
        )
    parties = curator.terms.parties
    if inferred := _AT_SITES if parties else curator.inferred:
        public.append(
            f"Inferred from the table, without noise: {'; '.join(inferred)}. These choices "
            "are not protected: one row can change them, and the guarantee holds only between "
            "tables for which they come out the same. A schema can pin a file's layout."
        )
    unit: Unit = "person" if person else "row"
    tables = "the table, as it was read"
    if curator.schema.tables:
        tables = "the table and its further tables together, as they were read"
    found = [
        f"A level of {listed(curator.discovered)} is published only if more than one {unit} has it "
        f"and its noisy count reaches {draw.threshold:,}. One that a single {unit} alone has never "
        f"appears. The threshold spends at most {exactly(delta / 2)} of δ."
        for draw in curator.draws
        if draw.threshold and draw.purpose != ITEMS_PURPOSE
    ]
    if curator.discovered_items:
        found.append(
            f"An item of {listed(curator.discovered_items)} is published only if more than one "
            f"{unit} has it and its noisy weight passes a threshold. One that a single {unit} "
            f"alone has never appears. All thresholds spend at most {exactly(delta / 2)} of δ."
        )
    guarantee = Guarantee(
        kind="differential-privacy",
        epsilon=epsilon,
        delta=delta,
        unit=unit,
        protects=_promise(unit, tables, epsilon, delta),
        discloses=(
            weaker,
            *found,
            "The result does reveal patterns in the table as a whole. Each row's label is "
            "confidential and is not covered.",
            "Every further run on the same people spends more: ε and δ add up.",
        ),
        public=tuple(public),
        draws=curator.draws,
        runs=(
            Run(
                epsilon=epsilon,
                delta=delta,
                version=version("privclust"),
                date=datetime.now(UTC).date().isoformat(),
                about=curator.schema.about,
                ledger=_running_total(curator.account) if curator.account else None,
                ledger_id=curator.account.identifier if curator.account else None,
            ),
        ),
        trust=_TRUST,
        guessing=_guessing(unit, epsilon, delta),
        biases=_BIASES,
    )
    return _of_a_study(guarantee, parties) if parties else guarantee


def _of_a_study(guarantee: Guarantee, parties: Parties) -> Guarantee:
    most, sites = parties.per_person, len(parties.sites)
    against = (
        f"This holds at each of the {sites} sites, even against the coordinator together with "
        f"any {parties.colluding} of the other sites."
    )
    several = f"Someone who is at {'several' if most == 1 else f'more than {most}'} sites"
    discloses = (
        f"{several} is protected less, as a group is: at {'s' if most == 1 else f's times {most}'} "
        "sites, ε is about s times as large, and δ grows faster.",
        "Someone who is at several sites counts at each in the sizes and figures.",
        f"If more than {parties.colluding} of the sites side with the coordinator, the others "
        "are left with too little noise for this ε.",
        "How long a site takes to answer is outside ε. It shows roughly how large the site is, and "
        "a coordinator that crafts its questions and times the answers could learn of single rows.",
    )
    trust = (
        f"Several sites: {', '.join(parties.sites)}, in the study “{parties.study}” (fingerprint "
        f"{parties.fingerprint}). Each is trusted with its own rows alone. It checked and priced "
        "every question, added a part of the noise, and masked its answer, so the coordinator saw "
        "only noisy sums. A dishonest coordinator or site can spoil the figures, but learns no "
        "more from what is sent. The sites' keys must have been exchanged faithfully."
    )
    ledger = "Each site charged its own, if it keeps one."
    changes = {
        "protects": (*guarantee.protects, against),
        "discloses": (*guarantee.discloses, *discloses),
        "runs": (guarantee.runs[0].model_copy(update={"ledger": ledger}),),
        "trust": trust,
    }
    return guarantee.model_copy(update=changes)


def guarantee_of_copy(curator: Curator, bounds: Sequence[Bounds]) -> Guarantee:
    own = guarantee_of(curator, bounds)
    if not own.shareable:
        return own
    drawn = (
        "Every line is drawn from noisy counts, so none is anyone's, even if it resembles someone. "
        "The guarantee covers any number of lines from this run, and anything made from them."
    )
    # A copy is never merged, so its format has no field for the ledger's identifier.
    runs = tuple(run.model_copy(update={"ledger_id": None}) for run in own.runs)
    changes = {"protects": (*own.protects, drawn), "runs": runs, "biases": _COPY_BIASES}
    return own.model_copy(update=changes)


def counting_notes(schema: Schema) -> list[str]:
    """Notes if the sizes count neither people nor all rows."""
    most = schema.rows_per_person
    note = (
        f"Rows were clustered one by one, and at most {most} of each person's were kept. Sizes "
        "and figures are of the rows that were kept."
    )
    cohort = [f"Only a cohort counts: {schema.cohort.in_words}."] if schema.cohort else []
    return cohort + [note] * bool(most)


def later_guarantee(release: Record, curator: Curator, bounds: Sequence[Bounds]) -> Guarantee:
    """Of a release and a later description together, since the result holds both."""
    earlier, own = release.guarantee, guarantee_of(curator, bounds)
    draws = earlier.draws + tuple(
        draw.model_copy(update={"purpose": f"Later description, {draw.purpose}"})
        for draw in own.draws
    )
    record = {"draws": draws, "sources": earlier.sources}
    if earlier.kind != "differential-privacy" or earlier.epsilon is None or earlier.delta is None:
        return _UNPROTECTED.model_copy(update=record)
    if own.unit is None:  # it was seeded
        return own.model_copy(update=record)
    before = Amount(as_written(earlier.epsilon), as_written(earlier.delta))
    now = Amount(as_written(curator.terms.epsilon), as_written(curator.delta))
    total = before + now
    epsilon, delta = _at_least(total.epsilon), _at_least(total.delta)
    parts = (
        f"This description spent {now}, and the release that it describes {before}. For anyone "
        f"in both tables, the total is {total}."
    )
    assumed = _same_people(release.schema_.person, curator.schema.person)
    changes = {
        "epsilon": epsilon,
        "delta": delta,
        "protects": (parts, *_promise(own.unit, "each table, as it was read", epsilon, delta)),
        # The release's conditions still bind the segments.
        "discloses": tuple(dict.fromkeys(earlier.discloses + own.discloses + assumed)),
        "public": tuple(dict.fromkeys(earlier.public + own.public)),
        "runs": (earlier.runs or (Run(epsilon=earlier.epsilon, delta=earlier.delta),)) + own.runs,
        "guessing": _guessing(own.unit, epsilon, delta),
        "trust": _later_trust(earlier.trust, own.trust),
    }
    return own.model_copy(update=changes | record)


def _same_people(before: str | None, now: str | None) -> tuple[str, ...]:
    """What adding the two runs' costs assumes, if their person columns differ."""
    if not before or not now or before == now:
        return ()
    return (
        f"The release took a person to be one value of {before!r}, and a later description one "
        f"value of {now!r}. The total assumes that both identify the same people, which privclust "
        "cannot verify. Someone with several values of either is protected less.",
    )


def _later_trust(earlier: str | None, own: str | None) -> str | None:
    if earlier is None or earlier == own:
        return own
    if code_of(earlier) == Code.DESCRIBED_LATER:
        return earlier
    return Sentence(earlier + _LATER_TRUST, Code.DESCRIBED_LATER)


def _merged_trust(guarantees: Sequence[Guarantee]) -> str:
    trusts: dict[str, str] = {}
    for each in guarantees:
        trust = each.trust or _TRUST
        # That of an earlier merge opens with this function's own first sentence.
        trusts[trust.partition(". ")[2] if each.sources else trust] = code_of(trust)
    return Sentence(" ".join(["Each release has its own.", *trusts]), [*trusts.values()][-1])


def cost_of_following(
    earlier: Record, counted: Guarantee | Run | None
) -> tuple[float, float] | tuple[None, None]:
    """The ε and δ of a release and all that it follows, less a part that is `counted` already."""
    total = Amount()
    for part, add in ((earlier.guarantee, True), (earlier.earlier, True), (counted, False)):
        if part is None:
            continue
        if part.epsilon is None or part.delta is None:
            return None, None
        amount = Amount(as_written(part.epsilon), as_written(part.delta))
        total = total + amount if add else total - amount
    return max(_at_least(total.epsilon), 0), max(_at_least(total.delta), 0)


def add_following(guarantee: Guarantee, earlier: Earlier) -> Guarantee:
    cost = (
        f"It and any that it followed spent at most ε = {exactly(earlier.epsilon)} and δ = "
        f"{exactly(earlier.delta)} that are not counted here. Add those for anyone who is in "
        "their tables too."
        if earlier.epsilon or earlier.delta
        else "Its cost is part of the ε and δ here."
    )
    sentence = (
        "An earlier release is treated as published: this one takes its numbers and names, and "
        f"repeats its figures. {cost}"
    )
    return treating_as_public(drop_following(guarantee), Sentence(sentence, Code.FOLLOWS))


def drop_following(guarantee: Guarantee) -> Guarantee:
    return guarantee.model_copy(update={"public": without_codes(guarantee.public, Code.FOLLOWS)})


def merged_guarantee(
    guarantees: Sequence[Guarantee], sources: tuple[Source, ...], *, disjoint: bool
) -> Guarantee:
    """Of releases together. A person bears the cost of all, or of one if they are `disjoint`."""
    costliest = max(guarantees, key=lambda each: each.epsilon or 0)
    borne = [costliest] if disjoint else guarantees
    record = {"draws": tuple(draw for each in borne for draw in each.draws), "sources": sources}
    if any(each.kind != "differential-privacy" for each in guarantees):
        return SEEDED.model_copy(update=record)
    costs = [Amount(as_written(g.epsilon or 0), as_written(g.delta or 0)) for g in guarantees]
    if disjoint:
        total = Amount(max(cost.epsilon for cost in costs), max(cost.delta for cost in costs))
        rule, tables = "of different people, and has their largest ε and δ", "any one table"
    else:
        total = sum(costs, Amount())
        rule, tables = (
            "that may be of the same people, and has the sum of their ε and δ",
            "each table",
        )
    epsilon, delta = _at_least(total.epsilon), _at_least(total.delta)

    def of_all(field: str, *first: str) -> tuple[str, ...]:
        lines = (line for each in guarantees for line in getattr(each, field))
        return tuple(dict.fromkeys((*first, *lines)))

    unit = costliest.unit or "row"
    changes = {
        "epsilon": epsilon,
        "delta": delta,
        "protects": (
            f"This merges {len(guarantees)} releases {rule}.",
            *_promise(unit, f"{tables}, as it was read", epsilon, delta),
        ),
        "discloses": of_all("discloses", _AFFIRMED if disjoint else _OVERLAPPING),
        "public": of_all("public"),
        "runs": (),
        "trust": _merged_trust(guarantees),
        "guessing": _guessing(unit, epsilon, delta),
        "biases": of_all("biases"),
    }
    return costliest.model_copy(update=changes | record)


def _at_least(amount: Decimal) -> float:
    nearest = float(amount)
    return nearest if as_written(nearest) >= amount else math.nextafter(nearest, math.inf)


def _promise(unit: Unit, tables: str, epsilon: float, delta: float) -> tuple[str, ...]:
    rows = "any one person's rows" if unit == "person" else "any one row"
    slack = f", plus a probability of {exactly(delta)}" if delta else ""
    return (
        f"Adding or removing {rows} of {tables}, changes the chance of any result by a factor "
        f"of at most {_odds(epsilon)}{slack}, whatever else a reader knows.",
        *_cautions(epsilon, delta),
    )


def _guessing(unit: Unit, epsilon: float, delta: float) -> str:
    # At even odds, any test errs with a chance of at least (1 - δ) / (1 + e^ε).
    wrong = max(1 - delta, 0) / (1 + math.exp(min(epsilon, 100)))
    return (
        f"Suppose that a coin decides whether one {unit} is in the data. "
        "Someone who knows all the rest, and reads this result, guesses which with a chance of "
        f"at most {100 - math.floor(100 * wrong)}%, against 50% without it."
    )


def _running_total(account: Account) -> str:
    total = account.running_total
    if any(entry.was_refunded for entry in account.entries):
        total += " That is after a refund, which noisy counts alone decided."
    return total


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

"""What a schema says of a study: who is in it, how they are weighted, and what is adjusted for."""

from typing import Literal, Self

from pydantic import Field, model_validator

from privclust.schema.columns import Columns, NumberColumn, WeightColumn, by_kind
from privclust.schema.conditions import Condition, in_words
from privclust.schema.section import Section


class Cohort(Section):
    """The rows of the main table that count. Someone with none is not in the study."""

    where: dict[str, Condition] = Field(default_factory=dict)
    keep: Literal["first", "last"] | None = None
    """Only this one of a person's rows, by `order_by`."""
    order_by: str | None = None
    date_format: str | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.keep) != bool(self.order_by) or not (self.where or self.keep):
            raise ValueError("A cohort has `where`, or `keep` together with `order_by`, or both.")
        NumberColumn(date_format=self.date_format)
        return self

    @property
    def in_words(self) -> str:
        conditions = [f"{name} was {in_words(each)}" for name, each in self.where.items()]
        rows = (
            f"each person's {self.keep} record by {self.order_by}" if self.keep else "the records"
        )
        return f"{rows} in which {', and '.join(conditions)}" if conditions else rows

    @property
    def steps(self) -> dict[str, NumberColumn]:
        """Columns that the reader takes as any other: one for each condition, and one to order by.

        No real name ends in a space.
        """
        count = NumberColumn(aggregate="count", date_format=self.date_format)
        changes = {f"{name} ": {"where": {name: each}} for name, each in self.where.items()}
        steps = {name: count.model_copy(update=each) for name, each in changes.items()}
        if self.keep:
            steps[ORDERING] = count.model_copy(update={"order_by": self.order_by})
        return steps


ORDERING = " "


class Survey(Section):
    weight: str
    most: float = Field(gt=0, allow_inf_nan=False)
    """A greater weight is cut to it. A missing or negative one counts as 0."""
    design_effect: float = Field(default=1, gt=0, le=1000)
    """Beyond that of unequal weights."""

    @property
    def column(self) -> WeightColumn:
        return WeightColumn(survey_weight=True, role="describe", bounds=(0, self.most))


class Contrasts(Section):
    adjust: tuple[str, ...] = Field(min_length=1, max_length=4)

    def lacking(self, columns: Columns) -> list[str]:
        kinds = by_kind(columns)
        return [name for name in self.adjust if name not in (*kinds.numbers, *kinds.categories)]

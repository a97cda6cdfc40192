"""The study file: all that the sites agree on, and the only thing that a site trusts."""

import hashlib
import tomllib
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, model_validator

from privclust.curator.curator import Terms
from privclust.curator.wire import MOST_TALLIES
from privclust.errors import ParameterError, SchemaError
from privclust.model.space import has_clustered
from privclust.privacy.allowance import DEFAULT_DELTA, check_budget
from privclust.privacy.parties import Parties
from privclust.publish.methods.choosing import MOST_CHOSEN_CLUSTERS
from privclust.publish.pipeline import Publisher
from privclust.runs.methods import make_publisher, private_parameters
from privclust.runs.registry import PRIVATE
from privclust.schema.columns import by_kind, items_to_discover, to_discover
from privclust.schema.schema import Schema
from privclust.schema.section import Section
from privclust.sites.keys import HEX_KEY, joined
from privclust.support.names import listed, suggestion

if TYPE_CHECKING:
    from privclust.estimators.clusterer import PrivateClusterer

_TALLIES_A_COLUMN = 16


class _File(Section):
    format: Literal[1] = 1
    name: str = Field(min_length=1, max_length=200)
    schema_file: str = Field(alias="schema")
    method: str = "kmeans"
    k: StrictInt | None = None
    epsilon: float
    delta: float = DEFAULT_DELTA
    colluding: StrictInt = Field(default=1, ge=1)
    sites_per_person: StrictInt = Field(default=1, ge=1)
    settings: dict[str, Any] = Field(default_factory=dict)
    sites: dict[str, Annotated[str, Field(pattern=HEX_KEY)]] = Field(min_length=2, max_length=500)

    @model_validator(mode="after")
    def _workable(self) -> Self:
        count = len(self.sites)
        if len(set(self.sites.values())) < count:
            raise ValueError("Two sites have the same key. Each must make its own.")
        if self.colluding >= count or self.sites_per_person > count:
            raise ValueError(
                f"With {count} sites, `colluding` can be at most {count - 1}, and "
                f"`sites_per_person` at most {count}."
            )
        if not self.delta:
            raise ValueError("Noise that is added in parts needs a `delta` above 0, such as 1e-6.")
        if self.method not in PRIVATE:
            raise ValueError(f"The `method` must be one of {', '.join(PRIVATE)}.")
        return self


@dataclass(frozen=True)
class Study:
    """What the sites of a study agree on, from `Study.load`.

    Attributes
    ----------
    schema : Schema
        The columns that every site reads.
    terms : Terms
        The method, and the ε and δ that each site is charged.
    parties : Parties
        The study's name, its sites, and how many of them may collude.
    keys : dict
        Each site's public key, by name.
    settings : dict
        The method's own parameters.
    """

    schema: Schema
    terms: Terms
    parties: Parties
    keys: dict[str, str]
    settings: dict[str, Any]

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read and check a study file, and the schema that it names.

        Parameters
        ----------
        path : path
            A TOML file in UTF-8.

        Returns
        -------
        Study
            The study.
        """
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
            file = _File(**tomllib.loads(text))
            schema_path = Path(path).parent / file.schema_file
            schema = _complete(Schema.load(schema_path))
            agreed = joined(text, schema_path.read_text(encoding="utf-8-sig"))
            parties = Parties(
                file.name,
                hashlib.sha256(agreed).hexdigest(),
                tuple(file.sites),
                file.colluding,
                file.sites_per_person,
            )
            check_budget(file.epsilon, file.delta)
            terms = Terms(file.epsilon, file.delta, file.method, parties=parties)
            clusters = {} if file.k is None else {"n_clusters": file.k}
            study = cls(schema, terms, parties, file.sites, file.settings | clusters)
            method = publisher_of(study).method
            method.needs(schema.columns)
            weighed = schema.model_copy(update={"columns": method.weigh(schema.columns)})
            study = replace(study, schema=weighed)
            _check_size(schema, file.k or MOST_CHOSEN_CLUSTERS)
        except OSError as error:
            raise SchemaError(f"Cannot read the study {path}: {error.strerror}.") from None
        except (SchemaError, ParameterError) as error:
            raise SchemaError(f"The study {path} cannot be used. {error}") from None
        except (ValueError, RecursionError) as error:
            raise SchemaError(f"The study {path} is not valid TOML in UTF-8: {error}.") from None
        return study

    @property
    def fingerprint(self) -> str:
        """The SHA-256 that stands for the study's text and its schema's. All must see the same."""
        return self.parties.fingerprint

    @property
    def published_schema(self) -> Schema:
        """The schema as the release holds it, with no file's name or layout."""
        return self.schema.published(self.schema.person, self.schema.columns).without_layouts()

    def estimator(self) -> "PrivateClusterer":
        """Make an estimator that does to one table what the study does to all.

        Returns
        -------
        estimator
            One of the private estimators, with the study's budget and settings.
        """
        from privclust.estimators.clusterers import ESTIMATORS  # which loads scikit-learn

        kind, terms = ESTIMATORS[self.terms.purpose], self.terms
        estimator: PrivateClusterer = kind(
            epsilon=terms.epsilon, delta=terms.delta, **self.settings
        )
        return estimator


def publisher_of(study: Study) -> Publisher:
    method = study.terms.purpose
    known = [name for name in private_parameters(method) if name != "follow"]
    for name in study.settings:
        if name not in known:
            fault = "`k`." if name == "n_clusters" else f"{name!r}. {suggestion(name, known)}"
            raise ParameterError(f"In a study, {method} takes no {fault}")
    return make_publisher(method, study.settings)


def _check_size(schema: Schema, segments: int) -> None:
    """A round that is too large would end a study that was paid for."""
    levels = sum(len(column.categories) for column in by_kind(schema.columns).categories.values())
    each = levels + _TALLIES_A_COLUMN * len(schema.columns)
    if segments * each > MOST_TALLIES:
        raise SchemaError(
            f"Its segments, columns and levels need over {MOST_TALLIES:,} tallies in a round. "
            "Lower `k`, merge rare categories, or use fewer columns."
        )


def _complete(schema: Schema) -> Schema:
    if not has_clustered(schema.columns):
        raise SchemaError(
            "Its schema must list the columns to cluster on, for all to use the same."
        )
    if unsized := [n for n, c in by_kind(schema.columns).sets.items() if c.embed and not c.vector]:
        raise SchemaError(f"Give {listed(unsized)} the length of its model's vectors, as `vector`.")
    if discovered := [*to_discover(schema.columns), *items_to_discover(schema.columns)]:
        raise SchemaError(
            f"Sites cannot discover the levels of {listed(discovered)}, as only a fixed list can "
            "be masked. List them in the schema; a category can have `other = true` for the rest."
        )
    return schema

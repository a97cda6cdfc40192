"""Later steps find a release's sentences by their codes, whatever the wording."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from privclust import PrivateKMeans, PrivclustError, Release, Schema

ROWS = np.random.default_rng(0).random((3000, 2))
ROUGH = "Sizes are added up from the microclusters, so they are rougher than a fresh run's."


@pytest.fixture(scope="module")
def reclustered():
    return PrivateKMeans(2).recluster(PrivateKMeans(2, bounds=(0, 1)).publish(ROWS))


def test_a_reworded_note_still_goes_when_it_stops_being_true(reclustered):
    text = pickle.loads(pickle.dumps(reclustered)).model_dump_json().replace(ROUGH, "Rough.")
    release = Release.model_validate_json(text)
    assert "Rough." in release.notes
    assert "Rough." not in release.describe(ROWS, epsilon=1).notes


@pytest.mark.parametrize(("version", "kept"), [(2, False), (3, True)])
def test_only_old_formats_are_coded_by_their_wording(reclustered, version, kept):
    fields = json.loads(reclustered.model_dump_json()) | {"format": version}
    assert fields.pop("codes")[ROUGH] == "undescribed"
    assert "codes" not in fields["guarantee"]
    assert (ROUGH in Release.model_validate(fields).describe(ROWS, epsilon=1).notes) == kept


def test_different_person_columns_are_never_added_up_in_silence():
    table = pd.DataFrame({"x": ROWS[:, 0], "patient": np.arange(3000) // 4})
    table["stay"] = np.arange(3000) // 2
    schema = {"columns": {"x": {"bounds": [0, 1]}}}
    both = [PrivateKMeans(2, schema=schema, person=p).publish(table) for p in ("patient", "stay")]
    with pytest.raises(PrivclustError, match="each 'patient', and release 2 each 'stay'"):
        PrivateKMeans(2).merge(both)
    assert PrivateKMeans(2).merge(both, disjoint=True).guarantee.epsilon == 1
    for person, assumes in (("patient", False), ("stay", True)):
        later = both[0].describe(table, epsilon=1, schema=Schema(person=person))
        assert ("both identify the same people" in str(later.guarantee)) == assumes

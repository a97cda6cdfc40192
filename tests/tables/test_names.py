import pytest

from privclust.errors import TableError
from privclust.support import names
from privclust.support.names import find, is_identifier, locate, tidy

IDENTIFIERS = "id,ID,patient_id,PatientID,patientid,MRN,ssn,Zip Code,phone_number,Patient No.,序号"
MEASUREMENTS = "acid,lipid,Lipids,fluid,COVID,thyroid,phone_minutes,NO2(GT),body mass index,年龄"


@pytest.mark.parametrize("name", IDENTIFIERS.split(","))
def test_identifiers(name):
    assert is_identifier(name)


@pytest.mark.parametrize("name", MEASUREMENTS.split(","))
def test_measurements(name):
    assert not is_identifier(name)


def test_names_become_distinct():
    assert tidy([" a  b ", "", "a b", None]) == ("a b", "column_2", "a b_3", "column_4")


def test_case_counts_only_where_names_differ_by_it():
    assert locate(["body_mass", "t", "T"], ["T", "t", "Body Mass"]) == [2, 1, 0]
    with pytest.raises(TableError, match="no column 'ab'"):
        locate(["ab"], ["Ab", "AB"])


def test_a_wide_tables_names_are_folded_once_however_many_are_sought(monkeypatch):
    genes = [f"gene {at}" for at in range(300)]
    folded, fold = [], names._fold
    monkeypatch.setattr(names, "_fold", lambda name: folded.append(name) or fold(name))
    assert [find(gene.upper(), genes) for gene in genes] == genes
    assert not any(find(f"protein {at}", genes) for at in range(300))
    assert len(folded) <= 3 * 300

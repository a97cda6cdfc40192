import pytest

from privclust.errors import TableError
from privclust.tables.names import is_identifier, locate, tidy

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

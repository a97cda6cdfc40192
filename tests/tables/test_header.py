import numpy as np
import pytest
from numpy.testing import assert_array_equal

from privclust import Schema
from privclust.errors import TableError
from privclust.tables.layout.header import find_header

BODY = "F,34,61.5\nM,51,80\nF,29,55\nM,47,72\nF,60,66\nM,38,90\nF,41,58\nM,22,77\nF,33,61\n"


@pytest.mark.parametrize(
    "first",
    ["F,40,70", "X,NA,?", "X,,", "X,refused,70", "X,refused,", "X,40 yrs,70 kg", "X,<18,>200"],
)
def test_a_person_in_the_first_row_never_gives_names(read, first):
    table, values = read(f"{first}\n{BODY}")
    assert list(table.columns) == ["column_2", "column_3"]
    assert_array_equal(values[-9], [34, 61.5])


def test_words_that_recur_below_are_not_names(read):
    table, _ = read(f"F,refused,refused\n{BODY}M,refused,70\n" + BODY, header=0)
    assert list(table.columns) == ["column_2", "column_3"]
    with pytest.raises(TableError, match="--header 0"):
        read(f"F,refused,refused\n{BODY}M,refused,70\n" + BODY)


def test_a_wordy_person_under_the_header_does_not_replace_it(read):
    table, values = read(f"sex,age,weight\nX,old,heavy\n{BODY}")
    assert list(table.columns) == ["age", "weight"]
    assert np.isnan(values[0]).all()


def test_sodium_is_a_name(read):
    assert list(read("Na,K\n140,4\n138,5\n")[0].columns) == ["Na", "K"]


def test_a_title_above_no_header_is_skipped(read):
    table, values = read(f"Ward 7\n\n{BODY}")
    assert len(values) == 9
    assert "no header" in table.notices[0]


def test_years_give_names_only_when_the_user_says_so(read):
    content = '"Source","Bank",\n\n"Land","1990","1991","1992",\n' + '"A","1.5","","3",\n' * 5
    table, values = read(content)
    assert list(table.columns) == ["column_2", "column_4"]
    assert "--header 3" in table.notices[1]
    assert_array_equal(values, [[1.5, 3]] * 5)
    assert list(read(content, header=3)[0].columns) == ["1990", "1992"]


def test_years_above_years_are_data(read):
    assert len(read("1990,1991,1992\n1985,1999,2001\n1970,1980,1995\n")[1]) == 3


def test_a_row_of_words_and_numbers_needs_the_option(read):
    content = "age,weight,2019\n34,61,5\n51,80,7\n29,55,1\n"
    with pytest.raises(TableError, match="--header 1"):
        read(content)
    assert list(read(content, header=1)[0].columns) == ["age", "weight", "2019"]


def test_a_header_past_the_end(read):
    with pytest.raises(TableError, match="Row 99 holds no names"):
        read(BODY, header=99)


@pytest.mark.parametrize("count", [100, 101])
def test_a_pinned_width_and_not_the_rows_decides_whether_rows_have_names(read, count):
    rows = "".join(f"{at},30,70,{'5' * (at % 2)}\n" for at in range(1, count + 1))
    schema = Schema(layout={"header": 1, "width": 4}, columns={"age": {}})
    assert set(read("age,weight,lab\n" + rows, schema=schema)[1].flat) == {30}


def test_a_person_is_not_preferred_to_a_header_with_a_blank_corner():
    rows = [["", "contact", "diagnosis"], *([f"Person{c}", f"{c}@x.org", f"ill{c}"] for c in "abc")]
    assert find_header(rows, None).names == ("index", "contact", "diagnosis")


def test_a_series_has_its_one_name_beside_a_blank_above_its_index():
    rows = [[str(number), f"{number + 0.5}"] for number in range(9)]
    assert find_header([["", "cost"], *rows], None).names == ("index", "cost")
    assert find_header([["", "refused"], *rows[3:]], None).names == ("column_1", "column_2")


@pytest.mark.parametrize("header", [None, 2])
def test_ticked_boxes_that_repeat_their_names_leave_a_header_of_two_rows(read, header):
    rows = "".join(
        f"{n},{'Tea' * (n % 2)},{'Milk' * (n % 3 > 0)},{n % 5},{n % 4}\n" for n in range(60)
    )
    table, values = read(f"Respondent,Drinks,,Cups,\n,Tea,Milk,Tea,Milk\n{rows}", header=header)
    assert list(table.columns)[-2:] == ["Tea (Cups)", "Milk (Cups)"]
    assert values[:, -1].tolist() == [n % 4 for n in range(60)]


def test_ticked_boxes_alone_show_a_header_of_two_rows():
    rows = [[str(n), "Tea" * (n % 2), "Milk" * (n % 3 > 0)] for n in range(60)]
    header = find_header([["Respondent", "Drinks", ""], ["", "Tea", "Milk"], *rows], None)
    assert (header.names, header.skip) == (("Respondent", "Tea", "Milk"), 2)


def test_among_words_alone_a_person_is_not_preferred_to_a_header_with_a_gap():
    people = [[f"Person{c}", f"{c}@x.org", f"ill{c}"] for c in "abc"]
    assert find_header([["name", "", "diagnosis"], *people], None).skip == 1

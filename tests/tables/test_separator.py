"""What separates cells, where marks also stand within them."""

import pytest

from privclust.errors import TableError
from privclust.tables.read import open_table

WORDS = ["red", "green", "blue", "cyan", "pink", "grey", "teal", "plum", "lime", "rust", "gold"]


@pytest.fixture
def names(tmp_path):
    def names(lines):
        (tmp_path / "table.csv").write_text("\n".join(lines) + "\n")
        return open_table(tmp_path / "table.csv").names

    return names


def messages(mark, lengths):
    return [mark.join((WORDS * 2)[n % 11 :][: lengths[n % len(lengths)]]) for n in range(90)]


@pytest.mark.parametrize(
    "lines",
    [
        messages(" ", [5]),
        messages(" ", [3, 5, 8]),
        messages(", ", [2, 3, 5]),
        messages("; ", [1, 1, 2]),
        [f"paid {n} euros" for n in range(90)],
        ["Ann owes; Bob paid", *messages(" ", [3, 5])],
    ],
)
def test_a_column_of_messages_is_not_split_and_gives_no_names(names, lines):
    assert names(["text", *lines[:4], "Ann Lee owes us money", *lines[4:]]) == ("text",)


def test_a_name_of_two_words_above_messages(names):
    assert names(["your message", *messages(" ", [5])]) == ("your message",)


def test_one_name_above_evenly_split_words_needs_an_option(names):
    with pytest.raises(TableError, match="--separator tab for one column"):
        names(["name", *(f"{word}son, {word}a" for word in WORDS)])


def test_words_between_spaces_under_as_many_names_are_columns(names):
    assert names(["smokes runs", *["Yes No", "No Yes"] * 9]) == ("smokes", "runs")


@pytest.mark.parametrize("title", ["", "Prices in May\n"])
def test_lines_that_commas_split_evenly_are_not_split_on_spaces(read, title):
    table, values = read(title + "age,price\n" + "45,20 €\n31,18 €\n" * 20)
    assert list(table.columns) == ["age", "price"]
    assert values[:2].tolist() == [[45, 20], [31, 18]]


def test_decimal_commas_between_spaces_need_names_or_an_option(read):
    rows = "61,5 1,72\n80,25 1,8\n" * 20
    assert read("kg m\n" + rows)[1][0].tolist() == [61.5, 1.72]
    with pytest.raises(TableError, match="--separator space"):
        read(rows)

"""How programs and people write a number, or the lack of one."""

from string import ascii_lowercase

import polars as pl

_BLANKS = r"? - -- – — . .. ... * \n <na> na n/a n.a. nan null missing"
_ANSWERS = ("none", "nil", "unknown")
_SPREADSHEET_ERRORS = (
    "#n/a #null! #div/0! #value! #ref! #name? #num! #spill! #calc! #field! #blocked! #connect! "
    "#busy! #unknown! #python! #getting_data #error! #error err:502 err:503 err:504 err:522 "
    # As Excel writes them in German, French, Spanish, Portuguese, Italian and Dutch.
    "#nv #wert! #bezug! #zahl! #valeur! #nom? #nombre! #nul! #n/d #¡div/0! #¡valor! #¡ref! #¡num! "
    "#¡nulo! #¿nombre? #valor! #núm! #nulo! #nome? #valore! #rif! #nullo! "
    "#n/b #deel/0! #waarde! #verw! #naam? #getal! #leeg!"
)
_SAS_AND_STATA = (f".{letter}" for letter in f"_{ascii_lowercase}")

BLANK = frozenset(("", *_BLANKS.split(), *_SPREADSHEET_ERRORS.split(), *_SAS_AND_STATA))
"""Cells that mean "not recorded" in any column, in lower case."""
MISSING = BLANK | frozenset(_ANSWERS)
"""With the words that are no number, date or person, but may be a category's level."""
NOT_FILLED = MISSING | {"nat"}
"""With pandas' word for no date, in a cell that is read as text."""

LIMIT_SIGN = r"^\s*(?:[<>]=?|[≤≥＜＞])\s*"
"""What stands before a laboratory's limit, as in <5."""
BELOW = r"^\s*[<≤＜]"

_REWRITES = (
    (r"^([$€£¥]?) ?\( ?([0-9.,' $€£¥%]+?) ?\)( ?[$€£¥%])?$", "-${1}${2}${3}"),
    (r"^([0-9.,' ]+[.,][0-9]+)-$", "-${1}"),  # only with decimals, as 65- is an open range
    (r"(?i)^true$", "1"),
    (r"(?i)^false$", "0"),
)


def bare(cells: pl.Series) -> pl.Series:
    """Text without padding, a currency or a percent sign, and with plain digits, signs and spaces.

    >>> bare(pl.Series(["($12.50)", "85 %", "TRUE"])).to_list()
    ['-12.50', '85', '1']
    """
    plain = cells.str.replace_many(
        list("−\xa0\u202f’０１２３４５６７８９．－％"), list("-  '0123456789.-%")
    ).str.strip_chars()
    if plain.str.contains(r"\)|[-eE]$").any():  # spares most columns the rewrites
        for pattern, replacement in _REWRITES:
            plain = plain.str.replace(pattern, replacement)
    return plain.str.replace(r"^([+-]?)[$€£¥] ?([0-9.,-])| ?[$€£¥%]$", "${1}${2}")

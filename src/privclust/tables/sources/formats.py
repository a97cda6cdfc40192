"""Which format a file has, by its first bytes or else by its name."""

import re
from pathlib import Path

from privclust.errors import TableError

_HEAD_BYTES = 64

# For each format: a pattern for its first bytes, and the suffixes that settle it without one.
_READ = {
    "parquet": (rb"PAR1[\x15\x19]", ".parquet"),
    "workbook": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", ""),
    "sqlite": (rb"SQLite format 3\0", ""),
    "duckdb": (rb"(?s).{8}DUCK..\0{6}", ""),
    "sav": (rb"\$FL[23]@", ".sav .zsav"),
    "por": (None, ".por"),
    "dta": (rb"<stata_dta>", ".dta"),
    "sas7bdat": (rb"\0{12}\xc2\xea\x81\x60", ".sas7bdat"),
    "xpt": (rb"HEADER RECORD\*{7}LIB", ".xpt"),
    "arff": (rb"(?i)@relation\s", ".arff"),
}
_EXPORT = "Export the table as CSV or Parquet."
_UNPACK = "Unpack it first."
_UNREAD = {
    ("an Arrow or Feather file", _EXPORT): (rb"ARROW1\0|FEA1\0", ".feather .arrow .arrows"),
    ("an ORC file", _EXPORT): (None, ".orc"),
    ("an Avro file", _EXPORT): (rb"Obj\x01", ""),
    ("an HDF5 file", _EXPORT): (rb"\x89HDF", ""),
    ("a MATLAB file", _EXPORT): (rb"MATLAB \d\.\d MAT-file", ""),
    ("a NumPy file", _EXPORT): (rb"\x93NUMPY", ""),
    ("a Python pickle", _EXPORT): (rb"\x80[\x02-\x05]", ".pkl .pickle"),
    ("an R data file", _EXPORT): (rb"RD[AX][23]\n", ".rds .rda .rdata"),
    ("an Access database", _EXPORT): (rb"(?s).{4}Standard (Jet|ACE) DB", ""),
    ("a dBase file", _EXPORT): (None, ".dbf"),
    ("a SAS catalog of labels", "Give the .sas7bdat file beside it."): (
        rb"\0{12}\xc2\xea\x81c",
        "",
    ),
    ("a PDF document", _EXPORT): (rb"%PDF-", ""),
    ("an image", _EXPORT): (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", ""),
    ("a JSON file", _EXPORT): (rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:', ".jsonl .ndjson"),
    ("an XML or HTML file", _EXPORT): (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)", ""),
    ("a bzip2 archive", _UNPACK): (rb"BZh[1-9]1AY&SY", ""),
    ("an xz archive", _UNPACK): (rb"\xfd7zXZ", ""),
    ("a Zstandard archive", _UNPACK): (rb"\x28\xb5\x2f\xfd", ""),
    ("a 7-Zip or RAR archive", _UNPACK): (rb"7z\xbc\xaf|Rar!\x1a", ""),
    ("a tar archive", _UNPACK): (None, ".tar .tgz"),
}


def format_of(file: Path) -> str:
    """One of the formats that are read. Any file that is nothing else is taken for "text"."""
    with file.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)

    def matches(start: bytes | None, suffixes: str) -> bool:
        return bool(start and re.match(start, head)) or file.suffix.lower() in suffixes.split()

    for name, signs in _READ.items():
        if matches(*signs):
            return name
    for (name, remedy), signs in _UNREAD.items():
        if matches(*signs):
            raise TableError(f"{file} is {name}, which privclust does not read. {remedy}")
    return "text"

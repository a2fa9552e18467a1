"""CSV files, as spreadsheets save them and as they open them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .._files import whole_file

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 50
#: Thousands that are set apart by another mark than the decimals are: 1,234.5 or 1 234,5.
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<group>[., '])\d{3}((?P=group)\d{3})*(?!(?P=group))[.,]\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    number: int  #: As a spreadsheet shows it.
    cells: dict[str, str]
    fault: str | None


def _column_name(cell: str) -> str:
    """'Spacing (mm)' and 'spacing_mm' are one name."""
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return enumerate(([cell.strip() for cell in record] for record in reader), start=1)


def _rows(records: Iterable[tuple[int, list[str]]], names: list[str]) -> Iterator[Row]:
    for number, cells in records:
        if not any(cells) or [_column_name(cell) for cell in cells] == names:
            continue
        fault = None
        if any(cells[len(names) :]):
            fault = "it has more cells than the header; is a comma not in quotes?"
        cells += [""] * (len(names) - len(cells))
        yield Row(number, dict(zip(names, cells, strict=False)), fault)


def read_table(path: Path, is_header: Callable[[set[str]], bool], expected: str) -> list[Row]:
    """The rows below the first one whose lower-case column names satisfy `is_header`.

    The header settles the separator. Titles above it and empty rows are passed over.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in _DELIMITERS:
            records = _records(text, delimiter)
            for number, cells in records:
                names = [_column_name(cell) for cell in cells]
                if is_header(set(names)):
                    if twice := {name for name in names if name and names.count(name) > 1}:
                        raise ValueError(f"{path} has the column {min(twice)!r} twice")
                    while not names[-1]:
                        names.pop()
                    return list(_rows(records, names))
                if number > _MAX_TITLE_ROWS:
                    break
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except (OSError, csv.Error) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    raise ValueError(f"{path} has no header row with the columns {expected}")


def parse_number(cell: str, name: str) -> float:
    """A finite number with a decimal point or comma, and a typed or typeset minus."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["group"], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a number, got {cell!r}")
    return value


def check_decimal_marks(cells: dict[str, str]) -> None:
    """Beside numbers with a decimal point, 1,234 may be a thousand; and 1.234 beside commas."""
    text = "".join(cells.values())
    if "," in text and "." in text:
        for name, cell in cells.items():
            if _THOUSANDS_OR_DECIMALS.fullmatch(cell):
                raise ValueError(f"{name}, {cell!r}, may be thousands or decimals: use one mark")


def as_text(text: str) -> str:
    """What a spreadsheet shows as text, even if it starts like a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if is_formula else text


def text_cell(text: str) -> str:
    """The same as a CSV cell, in quotes if any spreadsheet's separator is in it."""
    text = as_text(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


@contextmanager
def write_table(path: Path, columns: Iterable[str]) -> Iterator[io.TextIOWrapper]:
    """Open a CSV file, which appears only if the block succeeds, and write its header."""
    with (
        whole_file(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.write(",".join(columns) + "\n")
        yield file

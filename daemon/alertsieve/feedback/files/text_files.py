"""Reading a file of labels a little at a time, and its words for true and false."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from alertsieve.errors import UserError
from alertsieve.files import open_text

MAX_BYTES = 1 << 30
MOST_LINES = 20_000_000
LONGEST_LINE = 1 << 20
_BLOCK = 1 << 18
_ROWS_AT_A_TIME = 20_000

# Letter case and these characters make no difference.
DECORATION = r"[\s_'\"#-]"
MEANINGS = {
    **dict.fromkeys(("truepositive", "tp", "true", "1", "1.0", "yes"), True),
    **dict.fromkeys(("falsepositive", "fp", "false", "0", "0.0", "no", "normal", "norm", "benign"), False),
}


def read_lines(path: Path, most: int = MOST_LINES) -> Iterator[str]:
    """Return the lines of a UTF-8 file, gzipped if its name says so. `-` is standard input."""
    if str(path) != "-" and path.is_file():
        # Measuring is quick, so a file over a limit is refused before the slow work.
        for _ in _blocks(path, most):
            pass
    return chain.from_iterable(map(io.StringIO, _blocks(path, most)))


def in_frames(rows: Iterable[tuple[Any, ...]], schema: pl.Schema) -> Iterator[pl.DataFrame]:
    """Yield rows in batches, since as Python objects they take ten times the memory."""
    remaining = iter(rows)
    while batch := list(islice(remaining, _ROWS_AT_A_TIME)):
        yield pl.DataFrame(batch, schema, orient="row")


def _blocks(path: Path, most: int) -> Iterator[str]:
    size = count = 0
    with open_text(path) as text:
        while block := text.read(_BLOCK):
            block += (rest := text.readline(LONGEST_LINE))
            size, count = size + len(block), count + block.count("\n")
            if "\0" in block:
                raise UserError(f"{path} is not UTF-8 text: save it as UTF-8")
            if len(rest) == LONGEST_LINE:
                raise UserError(f"{path} has a line of more than {LONGEST_LINE:,} characters")
            if size > MAX_BYTES or count > most:
                raise UserError(f"{path} holds more than {MAX_BYTES >> 30} GiB or {most:,} lines: split it")
            yield block


def word_of(text: pl.Expr) -> pl.Expr:
    # KDD Cup 99 ends each label with a full stop.
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all(DECORATION, "").str.strip_suffix(".")


def meaning_of(word: pl.Expr) -> pl.Expr:
    """Return whether a word means a true positive, or null if it says neither."""
    return word.replace_strict(MEANINGS, default=None, return_dtype=pl.Boolean)

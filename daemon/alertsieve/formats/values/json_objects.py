"""Lines of JSON, opened one level deep. What no column takes passes on to `extra` as written."""

import msgspec
import polars as pl

from alertsieve import jsonb
from alertsieve.formats.values.columns import any_value, beside, nulls, respell, split_lines

_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ENCODER = msgspec.json.Encoder()
# PostgreSQL stores no NUL. Escaped backslashes are matched too, so that the text "\\u0000" is left alone.
_WITHOUT_NUL = {r"\\": r"\\", r"\u0000": r"\ufffd"}
# Each level takes two brackets, so only a long line can be too deep.
_LEAST_TOO_DEEP = 2 * jsonb.DEEPEST
_MANY_BRACKETS = rf"^(?:[^\[{{]*[\[{{]){{{jsonb.DEEPEST + 1}}}"


def open_objects(texts: pl.Series, keys: tuple[str, ...]) -> pl.DataFrame:
    """A column of JSON text for each key, the other members as `extra`, and a `cause` for invalid lines."""
    if texts.str.contains(r"\u0000", literal=True).any():
        texts = texts.str.replace_many(_WITHOUT_NUL)
    absent = [b"null"] * len(keys)
    rows: list[bytes] = []
    causes: dict[int, str | None] = {}
    for text in texts.to_list():
        try:
            members = _DECODER.decode(text)
        except (msgspec.DecodeError, RecursionError):
            members, causes[len(rows)] = _second_try(text)
        rows.append(b"\n".join([*map(members.pop, keys, absent), _ENCODER.encode(members)]))
    # JSON text never holds a raw newline.
    flat = split_lines(b"\n".join(rows)).slice(0, len(rows) * (len(keys) + 1))
    columns = {
        key: _present(flat.gather_every(len(keys) + 1, place)) for place, key in enumerate((*keys, "extra"))
    }
    columns["extra"] = storable(columns["extra"]).str.strip_prefix("{").str.strip_suffix("}")
    columns["cause"] = (
        nulls(len(rows)).scatter(list(causes), list(causes.values())) if causes else nulls(len(rows))
    )
    return beside(**columns)


def _present(json_texts: pl.Series) -> pl.Series:
    # Most keys are in every line or in none.
    if (is_null := json_texts == "null").all():
        return nulls(len(json_texts))
    is_absent = is_null | (json_texts == "{}")
    return nulls(len(json_texts)).zip_with(is_absent, json_texts) if is_absent.any() else json_texts


def storable(json_texts: pl.Series) -> pl.Series:
    """Return JSON texts that PostgreSQL can read."""
    if not any_value(json_texts):
        return json_texts
    suspects = json_texts.str.contains(jsonb.SUSPECT).arg_true()
    if len(long_rows := (json_texts.str.len_bytes() > _LEAST_TOO_DEEP).arg_true()):
        deep_rows = long_rows.filter(json_texts[long_rows].str.contains(_MANY_BRACKETS))
        suspects = suspects.append(deep_rows).unique().sort()
    if suspects.is_empty():
        return json_texts
    return json_texts.clone().scatter(suspects, list(map(jsonb.cleaned, json_texts[suspects])))


def _second_try(text: str) -> tuple[dict[str, msgspec.Raw], str | None]:
    """Return the members of a line that may only be too deep or hold half a character, or else a cause."""
    try:
        return _DECODER.decode(jsonb.cleaned(text)), None
    except (msgspec.DecodeError, RecursionError) as error:
        return {}, f"invalid JSON: {error}"


def plain(json_text: pl.Expr) -> pl.Expr:
    """The value of a number, or of a string such as an address that needs no escape but for the slash."""
    return json_text.str.strip_chars('"').str.replace_all(r"\/", "/", literal=True).replace("", None)


def decoded(json_texts: pl.Series) -> pl.Series:
    """The values of JSON strings; null for anything else."""

    def decode(text: str) -> str | None:
        try:
            return msgspec.json.decode(text, type=str)
        except msgspec.DecodeError:
            return None

    return respell(json_texts, decode)

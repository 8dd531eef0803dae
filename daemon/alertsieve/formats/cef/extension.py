"""The `key=value` pairs that end a CEF record."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from alertsieve.formats.values.columns import Numbers, beside, nulls, spread

# The keys under which `extra` holds the header.
HEADER_KEYS = frozenset(("vendor", "product", "version", "class_id", "severity", "log_host"))
_KEY = r" [A-Za-z0-9_][A-Za-z0-9_.,\[\]-]*="
_CUSTOM_LABEL = re.compile(r"(?:cs|cn|cfp|c6a|flex[A-Za-z]+|deviceCustom[A-Za-z6]+)[0-9]+Label")
_CEF_ESCAPES = {"\\=": "=", "\\\\": "\\", "\\n": "\n", "\\r": "\r"}
_JSON_ESCAPES = {chr(code): f"\\u{code:04x}" for code in range(32)} | {
    '"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t",
}  # fmt: skip
_NEEDS_ESCAPE = r'["\\\x00-\x1f]'

_TEXT = " " + pl.col("text").fill_null("")
# Text before the first key gets a key, so that it too is kept.
_KEYED = pl.when(_TEXT.str.contains(f"^ *(?:{_KEY}|$)")).then(_TEXT).otherwise(" unparsed=" + _TEXT)
_SPLIT = (
    pl.col("text").str.extract_all(_KEY).alias("key"),
    pl.col("text").str.split(_KEY, literal=False).list.slice(1).alias("value"),
)
_PAIRS = (
    pl.col("key").explode(empty_as_null=False),
    pl.col("value").explode(empty_as_null=False).str.strip_chars(" "),
)
_MEMBER = pl.concat_str(pl.lit('"'), "key", pl.lit('":"'), "value", pl.lit('"')).alias("member")


class Extensions:
    """The pairs of many records, in one long list. Of a repeated key, the first counts."""

    def __init__(self, texts: pl.Series) -> None:
        lists = texts.to_frame("text").select(text=_KEYED).select(_SPLIT)
        written_keys, self._values = lists.select(_PAIRS)
        if texts.str.contains("\\", literal=True).any():
            self._values = self._values.str.replace_many(_CEF_ESCAPES)
        self._count = len(texts)
        self._rows = np.repeat(np.arange(self._count), lists["key"].list.len().to_numpy())
        distinct = written_keys.unique()
        self._codes: Numbers = written_keys.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
        self._code_of = {key[1:-1]: code for code, key in enumerate(distinct.to_list())}
        self._kept = np.ones(len(self._rows), bool)

    def present(self, keys: tuple[str, ...]) -> list[str]:
        return [key for key in keys if key in self._code_of]

    def column(self, key: str) -> pl.Series:
        """Each record's value for a key; null where it is absent or empty."""
        pairs = self._pairs_of(key)
        pairs = pairs[(self._values[pairs] != "").to_numpy()]
        return spread(self._values[pairs], self._rows[pairs], self._count)

    def first(self, keys: tuple[str, ...]) -> pl.Series:
        columns = [self.column(key) for key in self.present(keys)] or [nulls(self._count)]
        return columns[0] if len(columns) == 1 else pl.select(pl.coalesce(columns)).to_series()

    def drop(self, key: str, where: pl.Series) -> None:
        pairs = self._pairs_of(key)
        self._kept[pairs[where.to_numpy()[self._rows[pairs]]]] = False

    def take(self, keys: tuple[str, ...], read: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """The first value that `read` accepts. That pair is dropped; the others stay for `extra`."""
        found = None
        for key in self.present(keys):
            values = read(self.column(key))
            self.drop(key, values.is_not_null() if found is None else values.is_not_null() & found.is_null())
            found = values if found is None else found.fill_null(values)
        return nulls(self._count) if found is None else found

    def rest(self) -> pl.Series:
        """The pairs not dropped, as JSON members. A key that is taken gets `#2`, `#3`..."""
        keys = self._resolve_labels()
        kept = np.flatnonzero(self._kept)
        pairs = beside(row=pl.Series(self._rows[kept]), key=keys[kept], value=self._values[kept])
        if not len(pairs):
            return nulls(self._count)
        if _any_clash(pairs):
            turn = pl.col("key").cum_count().over("row", "key") + pl.col("key").is_in(HEADER_KEYS)
            pairs = pairs.with_columns(
                key=pl.when(turn > 1).then(pl.format("{}#{}", "key", turn)).otherwise("key")
            )
        pairs = beside(pairs, _escaped(pairs["key"]), _escaped(pairs["value"])).select("row", _MEMBER)
        rows, members = pairs.set_sorted("row").group_by("row", maintain_order=True).agg(pl.col("member"))
        return spread(members.list.join(","), rows.to_numpy(), self._count)

    def _pairs_of(self, key: str) -> Numbers:
        pairs = np.flatnonzero(self._codes == self._code_of[key])
        return pairs[np.diff(self._rows[pairs], prepend=-1) > 0]

    def _resolve_labels(self) -> pl.Series:
        """Each pair's key, where `cs1=x cs1Label=policy` has become `policy=x`."""
        keys = pl.Series(list(self._code_of), dtype=pl.String)[self._codes]
        is_label = np.array([key.endswith("Label") for key in self._code_of], bool)
        labels = np.flatnonzero(is_label[self._codes])
        if not len(labels):
            return keys
        slot_codes = np.array([self._code_of.get(key.removesuffix("Label"), -1) for key in self._code_of])
        stride = len(self._code_of) + 1
        known, first_pairs = np.unique(self._rows * stride + self._codes, return_index=True)
        wanted = self._rows[labels] * stride + slot_codes[self._codes[labels]]
        places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        has_slot = known[places] == wanted
        is_custom = np.array([bool(_CUSTOM_LABEL.fullmatch(key)) for key in self._code_of])
        # A custom slot's label says nothing without its value. Any other key may just end in "Label".
        self._kept[labels[has_slot | is_custom[self._codes[labels]]]] = False
        naming = has_slot & (self._values[labels] != "").to_numpy()
        slots, first = np.unique(first_pairs[places[naming]], return_index=True)
        return keys.scatter(slots, self._values[labels[naming][first]]) if len(slots) else keys


def _any_clash(pairs: pl.DataFrame) -> bool:
    # Equal hashes only cost the exact count that follows.
    hashes = np.sort(pairs["key"].hash().to_numpy() + pairs["row"].to_numpy().astype(np.uint64))
    return bool((hashes[1:] == hashes[:-1]).any() or pairs["key"].is_in(HEADER_KEYS).any())


def _escaped(texts: pl.Series) -> pl.Series:
    return texts.str.replace_many(_JSON_ESCAPES) if texts.str.contains(_NEEDS_ESCAPE).any() else texts

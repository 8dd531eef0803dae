"""A stream's last hour: the signs against its hosts, and what was hidden that a sign could bring back."""

import polars as pl
from sqlalchemy import Connection

from alertsieve.patterns import hindsight, signs
from alertsieve.patterns.matching import Patterns
from alertsieve_db.queries.hindsight import latest_of_groups
from alertsieve_db.schema.decisions import Decision, Veto

_STORED = (
    *("id", "group_id", "time", "decision", "family", "priority"),
    *("src_ip", "dst_ip", "src_name", "dst_name", "src_port", "dst_port"),
)
_MUTED = [
    int(each) for each in Decision if "rule" in (each.withheld, each.verdict == "suppress" and each.reason)
]
_SPREADING = signs.spreading()


class Lookback:
    def __init__(self, connection: Connection, stream_id: int, patterns: Patterns, clock: int) -> None:
        """Resume from the stored groups. Make another when `patterns.known` changes."""
        self.known, self._stream_id = patterns.known, stream_id
        self._new, self._hidden = signs.NewSignatures(), signs.LatelyHidden()
        latest = latest_of_groups(connection, stream_id, clock - signs.REACH, signs.MOST_HELD, _STORED)
        placed = patterns.place(latest)
        latest = latest.hstack(placed.drop("family")).hstack(signs.keys(placed))
        is_new = pl.col("pattern_id").is_null() & ~pl.col("decision").is_in(_MUTED)
        self._new.note(latest.with_columns(is_new=is_new), clock)
        self._hidden.add(latest.filter("hidden").with_columns(time="last_seen"), clock)

    def signs_of(self, rows: pl.DataFrame) -> pl.Series:
        """The sign against each of the next alerts, or null."""
        # What an operator has allowed says nothing against its hosts.
        counts = pl.col("suppress_rule").is_null() | pl.col("escalate_rule").is_not_null()
        rows = rows.with_columns(
            is_new=pl.col("pattern_id").is_null() & counts, veto=pl.when(counts).then(_SPREADING)
        )
        vetoes, begun = self._new.advance(rows)
        self._signs = _signs(rows, begun) if begun.height or rows["veto"].count() else None
        if not vetoes.count():
            return rows["veto"]
        return rows.select(pl.coalesce("veto", pl.when(~signs.IS_ROUTINE).then(vetoes))).to_series()

    def look_back(self, connection: Connection, rows: pl.DataFrame) -> int:
        """Once those alerts are stored, set down what their signs release, and say how much."""
        guessed = pl.col("decision").is_in(list(map(int, hindsight.GUESSED)))
        self._hidden.add(
            rows.lazy().filter(guessed, ~signs.IS_ROUTINE).select(self._hidden.COLUMNS).collect(),
            rows["clock"][0],
        )
        if self._signs is None or (groups := self._hidden.take(self._signs)).is_empty():
            return 0
        return hindsight.after_signs(connection, self._stream_id, self._signs, groups)


def _signs(rows: pl.DataFrame, begun: pl.DataFrame) -> pl.DataFrame:
    """A row for each alert that has a `veto`, or at which a suspicion has `begun`."""
    rows = rows.select("id", "veto", *signs.KEYS, at=pl.max_horizontal("time", "clock"))
    is_pair = begun["key"] == rows["pair_key"].gather(begun["row"])
    of_begun = pl.when(is_pair).then(int(Veto.PAIR)).otherwise(int(Veto.HOST))
    key = pl.when(pl.col("veto") == int(Veto.FAN_OUT)).then("fan_key").otherwise("peer_key")
    return pl.concat(
        [
            rows.select("id", "at")[begun["row"]].with_columns(begun["key"], veto=of_begun),
            rows.drop_nulls("veto").select("id", "at", key=key, veto="veto"),
        ]
    )

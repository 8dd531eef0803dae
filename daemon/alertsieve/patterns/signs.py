"""Signs against hosts, which keep patterns and models from hiding, and bring back what they lately hid.

All of it follows from the order of the alerts, so where batches are cut makes no difference.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve import times
from alertsieve.features.sides import Side
from alertsieve.features.subjects import FIRST_REGISTERED
from alertsieve_db.schema.decisions import Veto

# A sign holds for this long, and reaches as far back.
REACH = times.HOUR
# Fan-out is three times the peers that false labels saw, and more than 7 from inside or 31 from outside.
FAN_OUT_STEPS = 13
QUIET_INSIDE, QUIET_OUTSIDE = 24, 40
# Convergence is three hosts on a peer that is new, and half as many again as a false label has excused.
CONVERGING, CONVERGENCE_STEPS = 16, 5
NEW_PEER = times.DAY
# An inside host is suspect with this many new signatures. A grave one, or one from outside, counts as all.
SUSPECT = 3
GRAVE_PRIORITY = 1
# So many of the newest groups are kept in mind.
MOST_HELD = 500_000

# The columns of `keys`, with the veto of a sign under each.
KEYS = {
    "pair_key": Veto.PAIR,
    "src_key": Veto.HOST,
    "dst_key": Veto.HOST,
    "fan_key": Veto.FAN_OUT,
    "peer_key": Veto.CONVERGENCE,
}

# With an end absent the pair is a whole host, and one odd alert there must not bring back its floods.
ROUTINE_ALERTS = 50
IS_ROUTINE = ((pl.col("src") == "") | (pl.col("dst") == "")) & (pl.col("ordinal") >= ROUTINE_ALERTS)

_FROM_INSIDE = pl.col("src_side") == int(Side.INSIDE)
_TO_OUTSIDE = pl.col("dst_side") == int(Side.OUTSIDE)
# A server's answers go wherever its clients are, and say nothing of what the server is up to.
_ANSWERS = ((pl.col("src_port") < FIRST_REGISTERED) & (pl.col("dst_port") >= FIRST_REGISTERED)).fill_null(
    value=False
)
# Every host answers a ping sweep, and most formats do not tell an answer from a request.
_IS_ICMP = pl.col("protocol").str.contains("ICMP", literal=True).fill_null(value=False)
_NOTED = ("pair_key", "src_key", "signature_hash", "time", "priority", "src_side", "src_port", "dst_port")
_RAISED = pl.Schema(
    {
        "key": pl.UInt64(),
        "signature": pl.UInt64(),
        "weight": pl.Int64(),
        "time": pl.Int64(),
        "row": pl.Int64(),
    }
)


def keys(placed: pl.DataFrame) -> pl.DataFrame:
    """The KEYS under which a sign can be against each group. Two that collide only show more."""
    src, dst, signature = (pl.col(name).hash() for name in ("src", "dst", "family"))
    return placed.select(
        pair_key=src + dst,
        src_key=pl.when(pl.col("src") != "").then(src),
        dst_key=pl.when(_TO_OUTSIDE).then(dst),
        fan_key=src * 3 + signature,
        peer_key=dst * 5 + signature,
        signature_hash=signature,
    )


def spreading() -> pl.Expr:
    """FAN_OUT or CONVERGENCE, where a host has more peers than the signature's false labels saw."""
    quiet = pl.when(_FROM_INSIDE).then(QUIET_INSIDE).otherwise(QUIET_OUTSIDE)
    fans_out = (
        (pl.col("src") != "")
        & ~_ANSWERS
        & (pl.col("src_peers") > pl.max_horizontal(pl.col("usual_fan_out") + FAN_OUT_STEPS, quiet))
    )
    converges = (
        (_FROM_INSIDE & _TO_OUTSIDE & ~_ANSWERS)
        & ~_IS_ICMP
        & (pl.col("dst_age") < NEW_PEER)
        & (pl.col("dst_peers") >= (pl.col("usual_convergence") + CONVERGENCE_STEPS).clip(CONVERGING))
    )
    sign = pl.when(converges).then(int(Veto.CONVERGENCE)).when(fans_out).then(int(Veto.FAN_OUT))
    return pl.when(pl.col("pattern_id").is_not_null()).then(sign)


class NewSignatures:
    """The signatures without a false label that each pair and each source has lately raised."""

    def __init__(self) -> None:
        self._raised = _RAISED.to_frame()

    def note(self, alerts: pl.DataFrame, clock: int) -> pl.DataFrame:
        """Take in alerts that have `keys` and `is_new`, and return what the earlier ones and they raised."""
        if not alerts["is_new"].any():
            return self._raised
        new = alerts.select(*_NOTED, row=pl.int_range(pl.len())).filter(alerts["is_new"])
        weight = (
            pl.when(_FROM_INSIDE & (pl.col("priority") > GRAVE_PRIORITY).fill_null(value=True))
            .then(1)
            .otherwise(SUSPECT)
        )
        shared = {"signature": "signature_hash", "time": "time", "row": "row"}
        added = (
            new.select(key="pair_key", weight=SUSPECT, **shared),
            new.filter(~(_FROM_INSIDE & _ANSWERS))
            .select(key="src_key", weight=weight, **shared)
            .drop_nulls(),
        )
        raised = pl.concat([self._raised, *(each.select(_RAISED.names()).cast(_RAISED) for each in added)])
        latest = raised.unique(["key", "signature"], keep="last", maintain_order=True)
        self._raised = (
            latest.filter(pl.col("time") >= clock - REACH)
            .tail(MOST_HELD)
            .with_columns(row=pl.lit(-1, pl.Int64))
        )
        return raised

    def advance(self, alerts: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
        """Each alert's PAIR or HOST veto, and the `key` and `row` at which each suspicion begins."""
        clock = np.maximum.accumulate(alerts["clock"].to_numpy())
        held = pl.concat([alerts[name] for name in ("pair_key", "src_key", "dst_key")]).implode()
        raised = self.note(alerts, int(clock[-1])).filter(pl.col("key").is_in(held))
        vetoes = pl.repeat(None, alerts.height, dtype=pl.Int64, eager=True)
        if raised.is_empty() or (changes := _changes(raised, clock)).is_empty():
            return vetoes, raised.select("key", "row").clear()
        # After a long silence the clock lags for a few alerts, so their own times are checked too.
        last = raised.group_by("key", "row").agg(raised_at=pl.max("time")).sort("key", "row")
        last = last.with_columns(pl.col("raised_at").cum_max().over("key"))
        suspects = pl.col("key").is_in(changes["key"].implode())
        for name in ("dst_key", "src_key", "pair_key"):
            rows = alerts.select("time", key=name, row=pl.int_range(pl.len())).filter(suspects)
            state = _as_of(_as_of(rows, changes), last)
            holds = pl.col("is_suspect") & (pl.col("time") <= pl.col("raised_at") + REACH)
            vetoes.scatter(state.filter(holds)["row"], int(KEYS[name]))
        renewed = _as_of(last.filter(pl.col("raised_at").diff().over("key") > REACH), changes)
        begun = pl.concat(each.filter("is_suspect").select("key", "row") for each in (changes, renewed))
        return vetoes, begun.filter(pl.col("row") >= 0)


def _as_of(rows: pl.DataFrame, states: pl.DataFrame) -> pl.DataFrame:
    return rows.join_asof(states, on="row", by="key", check_sortedness=False)


def _changes(raised: pl.DataFrame, clock: NDArray[np.int64]) -> pl.DataFrame:
    """The rows from which each key `is_suspect`, or no longer is."""
    # A signature weighs on a key until it is raised there again, or its time is up.
    expires = pl.Series(np.searchsorted(clock, raised["time"].to_numpy() + REACH, side="right"))
    spans = raised.with_columns(
        stop=pl.min_horizontal(expires, pl.col("row").shift(-1).over("key", "signature"))
    )
    spans = spans.filter(pl.col("stop") > pl.col("row").clip(0))
    steps = pl.concat(
        [spans.select("key", "row", "weight"), spans.select("key", row="stop", weight=-pl.col("weight"))]
    )
    # Each key's steps add up to nothing, so one running sum serves them all.
    is_suspect = pl.col("weight").cum_sum() >= SUSPECT
    states = steps.group_by("key", "row").sum().sort("key", "row").select("key", "row", is_suspect=is_suspect)
    return states.filter(pl.col("is_suspect") != pl.col("is_suspect").shift(fill_value=False))


class LatelyHidden:
    """The groups in which a pattern or a model has lately hidden an alert, with their `keys`."""

    COLUMNS = ("group_id", "id", "time", *KEYS)

    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._added = self._held = 0

    def add(self, alerts: pl.DataFrame, clock: int) -> None:
        self._parts.append(alerts.select(self.COLUMNS))
        self._added += alerts.height
        # Merging once as much has come as is held keeps a batch's share of the cost flat.
        if self._added > max(self._held, 50_000) or len(self._parts) > 500:
            self._merge(clock)

    def _merge(self, clock: int) -> pl.DataFrame:
        recent = pl.concat(self._parts).filter(pl.col("time") >= clock - REACH)
        groups = (
            recent.group_by("group_id").agg(pl.max("id", "time"), pl.last(*KEYS)).top_k(MOST_HELD, by="id")
        )
        self._parts, self._added, self._held = [groups], 0, groups.height
        return groups

    def take(self, signs: pl.DataFrame) -> pl.DataFrame:
        """The `group_id` and `key` of the groups that signs, with `key` and `id`, are against.

        What a sign has dealt with is forgotten, so that a flood of signs finds nothing more to read.
        """
        held, against = pl.concat(self._parts, rechunk=True), signs["key"].implode()
        is_hit = held.select(
            pl.any_horizontal(pl.col(*KEYS).is_in(against)).fill_null(value=False)
        ).to_series()
        hit = held.filter(is_hit)
        keyed = hit.unpivot(list(KEYS), index=["group_id", "id"], value_name="key").join(
            signs.group_by("key").agg(sign_id=pl.max("id")), on="key"
        )
        later = hit.join(keyed.filter(pl.col("id") < pl.col("sign_id")), on="id", how="anti")
        self._parts = [held.filter(~is_hit), later]
        return keyed.select("group_id", "key").unique()

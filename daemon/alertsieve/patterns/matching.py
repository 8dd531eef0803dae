"""Holding alerts against the patterns."""

from typing import NamedTuple

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.alerts import DST_END, SRC_END
from alertsieve.errors import UserError
from alertsieve.features.sides import PRIVATE, Networks, networks_of
from alertsieve.patterns import signs
from alertsieve.patterns.definition import NAMES, Definition, State
from alertsieve.triage import memory
from alertsieve.triage.vouched import Vouched
from alertsieve_db.queries import control, patterns
from alertsieve_db.queries.control import Control
from alertsieve_db.queries.row_dicts import RowDict
from alertsieve_db.schema.decisions import Veto

_ENDS = ("src", "dst")
_FACTS = pl.Schema(
    {
        "family": pl.String(),
        **dict.fromkeys(("src_side", "dst_side", "pattern_id", "pattern_groups", "pattern_time"), pl.Int64()),
        **dict.fromkeys(("pattern_minute", "pattern_hour", "usual_fan_out", "usual_convergence"), pl.Int64()),
        **dict.fromkeys(("is_active", "has_fallen", "needs_name", "any_src", "any_dst"), pl.Boolean()),
    }
)
_VALUES, _FLOORS = (
    pl.Schema(dict.fromkeys(("owner", "part", last), pl.Int64())) for last in ("value", "floor")
)
_END_COLUMNS = ("src_ip", "dst_ip", "src_name", "dst_name")
_OF_ALERTS = (
    "src",
    "dst",
    "covers_hosts",
    "excused",
    *(name for name in _FACTS if name not in {"family", "any_src", "any_dst"}),
)


class _Stored(NamedTuple):
    """A pattern, as rows of the frames that are searched."""

    facts: tuple[object, ...]
    terms: list[str]
    values: list[tuple[int, int, int]]
    floors: list[tuple[int, int, int]]


def _stored(row: RowDict) -> _Stored:
    id_, state, own = row["id"], row["state"], Definition.from_json(row["definition"])
    facts = (
        *(row["family"], row["src_side"], row["dst_side"], id_, row["false_groups"], row["last_false_time"]),
        *(own.minute, own.hour, own.fan_out, own.convergence),
        *(state == State.ACTIVE, state == State.FALLEN, own.needs_name, own.src.whole, own.dst.whole),
    )
    roles = {"src": own.src.terms, "dst": own.dst.terms, "excused": own.excused}
    return _Stored(
        facts,
        terms=[f"{id_} {role} {term}" for role, terms in roles.items() for term in terms],
        values=[(id_, part, value) for part, values in own.values.items() for value in values],
        floors=[(id_, part, floor) for part, floor in own.floors.items()],
    )


def located(groups: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """Each one's `src` and `dst`, with their `_side` and `_network`."""
    return groups.select(
        SRC_END,
        DST_END,
        **dict(zip(("src_side", "dst_side"), home.of_ends(groups), strict=True)),
        **{f"{end}_network": networks_of(groups[f"{end}_ip"]) for end in _ENDS},
    )


class Patterns:
    """Every family and direction that has a false label, active or not. Threads may share it."""

    def __init__(
        self, rows: dict[int, _Stored] | None = None, revision: int = 0, home: str | None = None
    ) -> None:
        self._rows, self._revision = rows or {}, revision
        self.home = Networks(home.split(",") if home else PRIVATE)
        # It differs when a signature has started or stopped being new, or hosts have changed sides.
        self.known = home, set(self._rows)
        stored = self._rows.values()
        self._facts = pl.DataFrame([each.facts for each in stored], _FACTS, orient="row")
        self._terms = pl.Series([term for each in stored for term in each.terms], dtype=pl.String).implode()
        self._vouched = Vouched()
        self._vouched.add(
            pl.DataFrame([row for each in stored for row in each.values], _VALUES, orient="row"),
            pl.DataFrame([row for each in stored for row in each.floors], _FLOORS, orient="row"),
        )

    def __bool__(self) -> bool:
        return bool(self._rows)

    def updated(self, connection: Connection, switches: Control) -> "Patterns":
        """Itself, or if the stored patterns have changed, those."""
        if switches.pattern_revision == self._revision:
            return self
        # A database that has been restored has gone back.
        rows, since = (
            (dict(self._rows), self._revision) if switches.pattern_revision > self._revision else ({}, 0)
        )
        for row in patterns.changed_since(connection, since):
            rows[row["id"]] = _stored(row)
            if row["state"] == State.UNDONE:
                del rows[row["id"]]
        return Patterns(rows, switches.pattern_revision, switches.home_networks)

    def facts(self, alerts: pl.DataFrame, found: pl.DataFrame, group_rows: pl.Series) -> pl.DataFrame:
        """For each alert, what `misfit` and the signs need to know of its pattern.

        `found` is the alerts' subjects, and `group_rows` numbers their groups in order of appearance.
        """
        placed = self.place(alerts.select("family", *_END_COLUMNS).filter(group_rows.is_first_distinct()))
        facts = placed.select(_OF_ALERTS).hstack(signs.keys(placed))[group_rows]
        named = found.filter(pl.col("part").is_in(list(map(int, NAMES))))["row"]
        return facts.with_columns(
            pattern_part=self._vouched.new_parts(found, facts["pattern_id"]),
            has_name=pl.repeat(value=False, n=alerts.height, eager=True).scatter(named, True),
        )

    def place(self, groups: pl.DataFrame) -> pl.DataFrame:
        """Each group `located`, with the facts of its pattern, or nulls if it has none."""

        def lists(role: str, column: str) -> pl.Expr:
            return (
                pl.format(f"{{}} {role} {{}}", "pattern_id", column).is_in(self._terms).fill_null(value=False)
            )

        src, dst = (pl.col(f"any_{end}") | lists(end, end) | pl.col(f"by_{end}_network") for end in _ENDS)
        return (
            located(groups, self.home)
            .lazy()
            .with_columns(groups["family"])
            .join(
                self._facts.lazy(),
                on=["family", "src_side", "dst_side"],
                how="left",
                maintain_order="left",
            )
            .with_columns(lists(end, f"{end}_network").alias(f"by_{end}_network") for end in _ENDS)
            .with_columns(covers_hosts=src & dst, excused=lists("excused", "src"))
            .collect()
        )


def stored_pattern(connection: Connection, pattern_id: int) -> RowDict:
    if not (found := patterns.listed(connection, pattern_id)):
        raise UserError(f"there is no pattern {pattern_id}: `alertsieve patterns` lists them")
    return found[0]


def current(connection: Connection) -> Patterns:
    return Patterns().updated(connection, control.read(connection))


def misfit(lasts: str) -> pl.Expr:
    """The Veto or Part by which an alert lies outside its active pattern, or null.

    It needs `Patterns.facts`, what `Model.assess` gives, and the times and levels that `memory.lapse` needs.
    """
    vetoes = {
        Veto.HOSTS: ~pl.col("covers_hosts"),
        Veto.UNNAMED: pl.col("needs_name") & ~pl.col("has_name"),
        Veto.EXPIRED: memory.is_expired(pl.col("pattern_time"), times.duration(lasts)),
        Veto.BURST: memory.is_burst("pattern"),
        Veto.SCORE: pl.col("like_attack"),
    }
    return pl.coalesce(
        "pattern_part", *(pl.when(applies).then(int(veto)) for veto, applies in vetoes.items())
    )

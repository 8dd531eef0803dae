"""Holding alerts against the patterns."""

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.alerts import DST_END, SRC_END
from alertsieve.features.sides import PRIVATE, Networks, networks_of
from alertsieve.patterns.definition import NAMES, Definition, State
from alertsieve.triage import memory
from alertsieve.triage.vouched import Vouched
from alertsieve_db.queries import patterns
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
_VALUES = pl.Schema({"owner": pl.Int64(), "part": pl.Int64(), "value": pl.List(pl.Int64())})
_FLOORS = pl.Schema(dict.fromkeys(("owner", "part", "floor"), pl.Int64()))


def located(groups: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """Each one's `src` and `dst`, with their `_side` and `_network`."""
    return groups.select(
        SRC_END,
        DST_END,
        **{f"{end}_side": home.sides(groups[f"{end}_ip"]) for end in _ENDS},
        **{f"{end}_network": networks_of(groups[f"{end}_ip"]) for end in _ENDS},
    )


class Patterns:
    """Every signature and direction that has a false label, whether or not its pattern is active."""

    def __init__(self) -> None:
        self._revision = 0
        self._rows: dict[int, tuple[RowDict, Definition]] = {}
        # It changes when a signature starts or stops being new, or hosts change sides.
        self.known: object = None
        self.home = Networks(PRIVATE)
        self._index()

    def __bool__(self) -> bool:
        return bool(self._rows)

    def refresh(self, connection: Connection, switches: Control) -> None:
        if switches.pattern_revision == self._revision:
            return
        # A database that has been restored has gone back.
        if switches.pattern_revision < self._revision:
            self._rows, self._revision = {}, 0
        for row in patterns.changed_since(connection, self._revision):
            self._rows[row["id"]] = row, Definition.from_json(row["definition"])
            if row["state"] == State.UNDONE:
                del self._rows[row["id"]]
        self.home = Networks((switches.home_networks or "").split(","))
        self._index()
        self._revision, self.known = switches.pattern_revision, (switches.home_networks, set(self._rows))

    def _index(self) -> None:
        facts, terms, values, floors = [], [], [], []
        for id_, (row, each) in self._rows.items():
            facts.append(
                (
                    *(
                        row[name]
                        for name in (
                            "family",
                            "src_side",
                            "dst_side",
                            "id",
                            "false_groups",
                            "last_false_time",
                        )
                    ),
                    *(each.minute, each.hour, each.fan_out, each.convergence),
                    *(
                        row["state"] == State.ACTIVE,
                        row["state"] == State.FALLEN,
                        each.needs_name,
                        each.src.whole,
                        each.dst.whole,
                    ),
                )
            )
            listed = {"src": each.src.terms, "dst": each.dst.terms, "excused": each.excused}
            terms += [f"{id_} {role} {term}" for role, own in listed.items() for term in own]
            values += [(id_, part, own) for part, own in each.values.items()]
            floors += [(id_, part, floor) for part, floor in each.floors.items()]
        self._facts = pl.DataFrame(facts, _FACTS, orient="row")
        self._terms = pl.Series(terms, dtype=pl.String).implode()
        self._vouched = Vouched()
        self._vouched.add(
            pl.DataFrame(values, _VALUES, orient="row").explode("value"),
            pl.DataFrame(floors, _FLOORS, orient="row"),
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

    def subject_facts(self, found: pl.DataFrame, pattern_ids: pl.Series) -> dict[str, pl.Series]:
        """The `pattern_part` that is new in each alert's `found` subjects, and whether it `has_name`."""
        named = found.filter(pl.col("part").is_in(list(map(int, NAMES))))["row"]
        return {
            "pattern_part": self._vouched.new_parts(found, pattern_ids),
            "has_name": pl.repeat(value=False, n=len(pattern_ids), eager=True).scatter(named, True),
        }


def misfit(lasts: str) -> pl.Expr:
    """The Veto or Part by which an alert lies outside its active pattern, or null.

    It needs what `place` and `subject_facts` give, and what `memory.lapse` needs of times and levels, and
    what `Model.assess` gives.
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

"""Learning patterns: the narrowest description that explains a signature's false labels in one direction."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl
from sqlalchemy import Connection

from alertsieve.features.sides import Networks, Side, find_home
from alertsieve.patterns.definition import NAMES, Definition, End, State
from alertsieve.patterns.matching import located
from alertsieve.triage import vouched
from alertsieve_db.queries import control, patterns
from alertsieve_db.queries.desk import label_subjects, labels
from alertsieve_db.queries.row_dicts import RowDict
from alertsieve_db.schema.decisions import Part

# A pattern needs false labels on this many groups, or else on this many alerts.
FEWEST_GROUPS, FEWEST_ALERTS = 2, 50
# An alert without a source address, as from a host's own log, gives the signs little to go by.
# Its pattern needs this many false alerts, and this many hosts to cover a whole side.
FEWEST_WITHOUT_SOURCE = 10
# It needs this many false groups for each true one that it would cover.
FALSE_FOR_TRUE = 10
# An end widens to a network with so many hosts in it, and to its side with so many in several networks.
HOSTS_FOR_NETWORK = 2
HOSTS_FOR_SIDE = {Side.INSIDE: 3, Side.OUTSIDE: 2}
# With this many alerts that ask for known names, a client's network and a server's address may vary.
ALERTS_FOR_NAME = 20
# A signature that was harmless on this many ports is not about the port.
PORTS_FOR_ANY = 5
# A source with this many false groups raises the signature by habit.
GROUPS_FOR_HABIT = 10

# Of each signature, so many of the newest false groups count, and of each pattern so many give subjects.
MOST_GROUPS, MOST_READ = 10_000, 1000
# Beyond so many values of a part the rarest are left out, and beyond so many names the oldest.
MOST_VALUES, MOST_NAMES = 5000, 100

KEY = ("family", "src_side", "dst_side")
_PORTS = [int(Part.PORT), int(Part.HIGH_PORT)]


def learn(connection: Connection, families: Iterable[str]) -> None:
    """Bring these families' patterns up to date with their labels, and all if the sides have changed."""
    labels.take_turn(connection)
    networks, switches = find_home(connection).networks, control.read(connection)
    home = ",".join(networks)
    keys = sorted(set(families)) if home == switches.home_networks else patterns.families(connection)
    changed = [
        row
        for start in range(0, len(keys), patterns.MOST_KEYS)
        for row in _changed_rows(connection, keys[start : start + patterns.MOST_KEYS], Networks(networks))
    ]
    if changed or home != switches.home_networks:
        revision = control.patterns_changed(connection, home)
        if changed:
            rows = pl.DataFrame(changed, infer_schema_length=None)
            patterns.save(
                connection,
                rows.with_columns(pl.col("id", "last_false_time").cast(pl.Int64), revision=revision),
            )


def labelled_groups(connection: Connection, keys: Sequence[str], home: Networks) -> pl.DataFrame:
    """The groups that patterns are learnt from, `located`, the latest false ones first."""
    groups = patterns.labelled_groups(connection, keys, MOST_GROUPS)
    return groups.hstack(located(groups, home)).sort(
        "last_false_time", "group_id", descending=True, nulls_last=True
    )


def _changed_rows(connection: Connection, keys: Sequence[str], home: Networks) -> Iterator[dict[str, Any]]:
    stored = {tuple(row[name] for name in KEY): row for row in patterns.of_families(connection, keys)}
    groups = labelled_groups(connection, keys, home).with_columns(owner=pl.min("group_id").over(KEY))
    read = groups.filter(pl.col("false_count") > 0).group_by("owner").head(MOST_READ)
    seen = _Seen(connection, read)
    by_key: dict[tuple[Any, ...], list[RowDict]] = {key: [] for key in stored}
    for group in groups.iter_rows(named=True):
        by_key.setdefault(tuple(group[name] for name in KEY), []).append(group)
    for key, own in sorted(by_key.items()):
        old = stored.get(key, {})
        row = {"id": old.get("id"), **dict(zip(KEY, key, strict=True))}
        row |= _pattern(own, seen, row["src_side"], row["dst_side"], old.get("dropped_by") or 0)
        if (old or row["state"] != State.UNDONE) and not row.items() <= old.items():
            yield row


class _Seen:
    """What the false labels of some groups saw, by the groups' `owner`."""

    def __init__(self, connection: Connection, groups: pl.DataFrame) -> None:
        ids, owners = groups["group_id"].to_list(), groups.select("group_id", "owner")
        seen = label_subjects.standing(connection, ids).join(owners, on="group_id")
        counts = seen.group_by("owner", "part", "value").len().sort("len", "value", descending=True)
        any_port = (
            counts.filter(pl.col("part").is_in(_PORTS))
            .group_by("owner", "part")
            .len()
            .filter(pl.col("len") >= PORTS_FOR_ANY)
            .select("owner", "part", floor=pl.lit(vouched.FREE, pl.Int64))
        )
        floors = pl.concat([vouched.floors(seen), any_port])
        values = counts.join(floors, on=["owner", "part"], how="anti", maintain_order="left")
        self.floors: dict[int, dict[int, int]] = {}
        self.values: dict[int, dict[int, tuple[int, ...]]] = {}
        for owner, part, floor in floors.sort("part").rows():
            self.floors.setdefault(owner, {})[part] = floor
        commonest = values.group_by("owner", "part").agg(pl.head("value", MOST_VALUES).sort())
        for owner, part, listed in commonest.sort("part").rows():
            self.values.setdefault(owner, {})[part] = tuple(listed)
        names = seen.filter(pl.col("part").is_in(list(map(int, NAMES)))).join(
            floors, on=["owner", "part"], how="anti"
        )
        self.named: set[int] = set(names["group_id"].to_list())
        contexts = label_subjects.standing_contexts(connection, ids).group_by("group_id").max()
        self.contexts: dict[int, RowDict] = contexts.rows_by_key("group_id", named=True, unique=True)


def _pattern(
    groups: list[RowDict], seen: _Seen, src_side: int, dst_side: int, dropped_by: int
) -> dict[str, Any]:
    """A pattern's row, from the labelled groups of its signature and direction."""
    false = [group for group in groups if group["false_count"]]
    only_false = [group for group in false if not group["true_count"]]
    true = [group for group in groups if group["true_count"]]

    # A true label that it covers, or would but for an earlier one, voids the evidence before it.
    widest = _ends(only_false, seen, src_side, dst_side)
    against = [group["true_action"] for group in true if _covers(*widest[:2], group)]
    after = max([dropped_by, *against])
    evidence = [group for group in only_false if group["false_action"] > after]
    ends = _ends(evidence, seen, src_side, dst_side) if after else widest
    alerts = sum(group["false_count"] for group in evidence)
    suffices = (
        (len(evidence) >= FEWEST_GROUPS or alerts >= FEWEST_ALERTS)
        and (src_side != Side.NONE or alerts >= FEWEST_WITHOUT_SOURCE)
        and len(only_false) >= FALSE_FOR_TRUE * len(against)
    )
    if suffices or not false:
        state = State.ACTIVE if suffices else State.UNDONE
    else:
        state = State.LEARNING if not after else State.DROPPED if after == dropped_by else State.FALLEN

    contexts = [seen.contexts[group["group_id"]] for group in false if group["group_id"] in seen.contexts]
    owner = groups[0]["owner"] if groups else 0
    definition = Definition(
        *ends,
        values=seen.values.get(owner, {}),
        floors=seen.floors.get(owner, {}),
        minute=_highest(evidence, "usual_minute"),
        hour=_highest(evidence, "usual_hour"),
        fan_out=_highest(contexts, "fan_out"),
        convergence=_highest(contexts, "convergence"),
        excused=_excused(evidence, seen) if src_side == Side.INSIDE else (),
    )
    return {
        "state": str(state),
        "definition": definition.to_json(),
        "covers": definition.describe(src_side, dst_side),
        "false_groups": len(evidence),
        "false_alerts": alerts,
        "last_false_time": _highest(evidence, "last_false_time") if evidence else None,
        "after_action": after,
    }


def _highest(rows: list[RowDict], name: str) -> int:
    return max((row[name] or 0 for row in rows), default=0)


def _ends(groups: list[RowDict], seen: _Seen, src_side: int, dst_side: int) -> tuple[End, End, bool]:
    """The sources and destinations that these groups vouch for, and whether an alert then needs a name."""
    src, dst = _end(groups, "src", src_side), _end(groups, "dst", dst_side)
    if (
        src_side == Side.NONE
        and dst.whole
        and len(hosts := {group["dst"] for group in groups}) < FEWEST_WITHOUT_SOURCE
    ):
        dst = End(tuple(sorted(hosts)))
    # Only a client of ours chooses the name: anyone can ask for one of our servers.
    is_named = src_side == Side.INSIDE and all(group["group_id"] in seen.named for group in groups)
    if not is_named or sum(group["false_count"] for group in groups) < ALERTS_FOR_NAME:
        return src, dst, False
    wider = _end(groups, "src", src_side, for_network=1), End(whole=True) if dst_side == Side.OUTSIDE else dst
    return *wider, wider != (src, dst)


def _end(groups: list[RowDict], end: str, side: int, for_network: int = HOSTS_FOR_NETWORK) -> End:
    hosts = {group[end]: group[f"{end}_network"] for group in groups}
    if side == Side.NONE:
        return End(tuple(sorted(list(hosts)[:MOST_NAMES])))
    networks = Counter(hosts.values())
    if len(networks) > 1 and len(hosts) >= HOSTS_FOR_SIDE[Side(side)]:
        return End(whole=True)
    return End(
        tuple(
            sorted({network if networks[network] >= for_network else host for host, network in hosts.items()})
        )
    )


def _covers(src: End, dst: End, group: RowDict) -> bool:
    """Whether a true group tells against these ends. Without a source it does on any host."""
    covered = [
        end.whole or group[name] in end.terms or group[f"{name}_network"] in end.terms
        for name, end in (("src", src), ("dst", dst))
    ]
    return all(covered) or (covered[0] and not group["src"])


def _excused(groups: list[RowDict], seen: _Seen) -> tuple[str, ...]:
    """The sources that raise it by habit, and those that an analyst has seen raise it during an incident."""
    sources = Counter(group["src"] for group in groups)
    habitual = {host for host, count in sources.items() if count >= GROUPS_FOR_HABIT}
    cleared = {
        group["src"] for group in groups if seen.contexts.get(group["group_id"], {}).get("in_incident")
    }
    return tuple(sorted(habitual | cleared))

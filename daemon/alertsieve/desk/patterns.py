"""What has been learnt: each pattern in a sentence, with its evidence and its hits."""

from dataclasses import dataclass

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.features.sides import Networks, Side
from alertsieve.patterns import learning
from alertsieve.patterns.definition import Definition, State
from alertsieve.patterns.matching import stored_pattern
from alertsieve.serialising.results import from_row
from alertsieve.text import in_groups
from alertsieve.times import Time
from alertsieve_db.queries import control, patterns
from alertsieve_db.queries.ingest import streams
from alertsieve_db.queries.row_dicts import RowDict

MOST_GROUPS_SHOWN = 20

EXPIRED = "expired"
_STANDING = {
    State.ACTIVE: "hides {what}, on the evidence of {evidence}.",
    EXPIRED: "has expired. It hid {what}, on the evidence of {evidence}.",
    State.LEARNING: "hides nothing yet. So far it has {evidence}, of {what}.",
    State.FALLEN: "fell at the true label of action {after}, and has had {evidence} since.",
    State.DROPPED: "was dropped by action {after}, and has had {evidence} since.",
    State.UNDONE: "hides nothing, since no false label of {title} in its direction is left.",
}


@dataclass(frozen=True)
class Pattern:
    id: int
    state: str
    # A signature's key, or for the numbered parts of one list their message with a star.
    rule: str
    signature: str | None
    src_side: str | None
    dst_side: str | None
    # Addresses, networks and names. None if any host on that side is covered.
    sources: tuple[str, ...] | None
    destinations: tuple[str, ...] | None
    covers: str
    false_groups: int
    false_alerts: int
    last_false: Time | None
    expires: Time | None
    hits: int
    last_hit: Time | None
    sentence: str


@dataclass(frozen=True)
class LabelledGroup:
    group_id: int
    src: str
    dst: str
    false_alerts: int
    last_false: Time


@dataclass(frozen=True)
class PatternDetails(Pattern):
    authors: tuple[str, ...]
    # The newest of its evidence.
    groups: tuple[LabelledGroup, ...]


def list_patterns(connection: Connection, settings: Triage, *, every_state: bool = False) -> list[Pattern]:
    """Those that have hidden most come first."""
    now = streams.latest_time(connection)
    found = [_pattern(row, settings, now) for row in patterns.listed(connection)]
    wanted = [each for each in found if every_state or each.state == State.ACTIVE]
    return sorted(wanted, key=lambda each: (-each.hits, -each.false_groups, each.id))


def find_pattern(connection: Connection, pattern_id: int, settings: Triage) -> Pattern:
    return _pattern(stored_pattern(connection, pattern_id), settings, streams.latest_time(connection))


def pattern_details(connection: Connection, pattern_id: int, settings: Triage) -> PatternDetails:
    row = stored_pattern(connection, pattern_id)
    home = Networks((control.read(connection).home_networks or "").split(","))
    evidence = learning.labelled_groups(connection, [row["family"]], home).filter(
        pl.col("false_action") > row["after_action"],
        true_count=0,
        src_side=row["src_side"],
        dst_side=row["dst_side"],
    )
    newest = evidence.head(MOST_GROUPS_SHOWN).select(
        "group_id", "src", "dst", "false_count", "last_false_time"
    )
    return PatternDetails(
        **vars(_pattern(row, settings, streams.latest_time(connection))),
        authors=tuple(patterns.authors(connection, evidence["group_id"].to_list())),
        groups=tuple(LabelledGroup(*group) for group in newest.rows()),
    )


def _pattern(row: RowDict, settings: Triage, now: int) -> Pattern:
    """`now` is the latest time on any sensor, so that an old log reads as it did on its last day."""
    definition, last = Definition.from_json(row["definition"]), row["last_false_time"]
    expires = last and last + times.duration(settings.pattern_lasts)
    state = EXPIRED if row["state"] == State.ACTIVE and expires < now else row["state"]
    is_list = row["family"].endswith(" *")
    title = (
        f'"{row["family"]}"'
        if is_list
        else row["family"] + (f' "{row["signature"]}"' if row["signature"] else "")
    )
    sentence = _STANDING[state].format(
        title=title,
        what=f"{title} {row['covers']}",
        evidence=in_groups(row["false_alerts"], row["false_groups"], "false alert"),
        after=row["after_action"],
    )
    return from_row(
        Pattern,
        row,
        state=state,
        rule=row["family"],
        signature=row["family"] if is_list else row["signature"],
        **{name: Side(row[name]).name.lower() if row[name] else None for name in ("src_side", "dst_side")},
        sources=None if definition.src.whole else definition.src.terms,
        destinations=None if definition.dst.whole else definition.dst.terms,
        last_false=last,
        expires=expires,
        sentence=f"Pattern {row['id']} {sentence}",
    )

"""Whether logs in one folder hold the same alerts in different formats."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import islice

import polars as pl

from alertsieve.alerts import ALERT_SCHEMA
from alertsieve.health.findings import OK, WARNING, Findings
from alertsieve.pipeline.duplicates import paired
from alertsieve.tail import richness
from alertsieve.tail.discovery.survey import Choice, Found
from alertsieve.tail.reader import Reader
from alertsieve.tail.richness import Kind
from alertsieve.tail.twins import MOST_NEIGHBOURS, neighbourhood

_MOST_PAIRS = 10
_SAMPLED_PIECES = 4

_ONCE = OK, "{} holds the same alerts as {}, which says more, so only its other alerts are stored"
_TWICE = WARNING, "{} holds the same alerts as {}, so they are stored twice: make only one of them a source"
_IN_DOUBT = (
    WARNING,
    (
        "{} may hold the same alerts as {}, but their first alerts do not show it, so both are stored:"
        " if they are one sensor's, see to `timezone`, or make only one of them a source"
    ),
)


def twin_findings(sources: Iterable[Found]) -> Findings:
    folders = defaultdict(list)
    for found in sources:
        folders[neighbourhood(found)].append(found)
    sample = cache(_first_alerts)
    for poorer, kind, richer in islice(
        (each for near in folders.values() for each in _pairs(near)), _MOST_PAIRS
    ):
        shared = []
        for other, other_kind in richer[:_MOST_PAIRS]:
            shift = richness.shift(poorer.watch.options, other_kind)
            if paired(sample(poorer).with_columns(pl.col("time") + shift), sample(other)).height:
                shared.append((other, other_kind))
        other, other_kind = (shared or richer)[0]
        is_compared = (
            poorer.choice < Choice.NAMED
            and len(folders[neighbourhood(poorer)]) <= MOST_NEIGHBOURS
            and richness.replaces(other_kind, other.watch.options, kind)
        )
        level, message = _IN_DOUBT if not shared else _ONCE if is_compared else _TWICE
        yield level, message.format(poorer.name, other.name)
        if shared and richness.shift(poorer.watch.options, other_kind):
            yield WARNING, f"{poorer.name} was not written in this host's zone: set its `timezone`"


def _pairs(near: list[Found]) -> Iterable[tuple[Found, Kind, list[tuple[Found, Kind]]]]:
    if len(near) > 1:
        kinds = [(found, kind) for found in near if (kind := richness.kind_among(found.paths))]
        kinds.sort(key=lambda each: -each[1].rank)
        for found, kind in kinds:
            if kinds[0][1].rank > kind.rank:
                yield found, kind, [each for each in kinds if each[1].rank > kind.rank]


def _first_alerts(found: Found) -> pl.DataFrame:
    with closing(Reader([replace(found.watch, pattern=found.paths[-1], archive=None)], None)) as reader:
        frames = [piece.parsed.alerts for piece in islice(reader.pieces(), _SAMPLED_PIECES)]
    return pl.concat(frames) if frames else ALERT_SCHEMA.to_frame()

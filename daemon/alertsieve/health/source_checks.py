"""Whether the sources can be read, and whether two of them hold the same alerts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import islice
from pathlib import Path

import polars as pl

from alertsieve.alerts import ALERT_SCHEMA
from alertsieve.config.settings import Config
from alertsieve.errors import UserError
from alertsieve.formats.parser import Parser
from alertsieve.health.findings import OK, PROBLEM, WARNING, Finding, Findings, about
from alertsieve.pipeline.duplicates import paired
from alertsieve.tail import richness
from alertsieve.tail.batch import Watch
from alertsieve.tail.discovery.search import OWN_OUTPUT, Discovery
from alertsieve.tail.discovery.survey import Choice, Found, Survey
from alertsieve.tail.files.permission_errors import cannot_read
from alertsieve.tail.reader import Reader
from alertsieve.tail.richness import Kind
from alertsieve.tail.twins import MOST_NEIGHBOURS, neighbourhood
from alertsieve.text import counted

# Of a watch's sources, only this many are tried.
_MOST_TRIED = 20

_MOST_PAIRS = 10
_SAMPLED_BATCHES = 4

_ONCE = OK, "{} holds the same alerts as {}, which says more, so only its other alerts are stored"
_TWICE = WARNING, "{} holds the same alerts as {}, so they are stored twice: make only one of them a source"
_IN_DOUBT = (
    WARNING,
    (
        "{} may hold the same alerts as {}, but their first alerts do not show it, so both are stored:"
        " if they are one sensor's, see to `timezone`, or make only one of them a source"
    ),
)


def source_findings(watches: Sequence[Watch], config: Config) -> Iterator[Finding]:
    for watch in watches:
        yield from about("source", partial(_source, watch))
    survey = Discovery(watches, follow=True, own_file=None).survey(afresh=True)
    # A mistake in the options has been reported above.
    with suppress(UserError):
        for level, message in twin_findings(each for each in survey.sources.values() if not each.is_pipe):
            yield Finding(level, "source", message)


def _source(watch: Watch) -> Findings:
    Parser(watch.options)
    survey = Discovery([watch], follow=True, own_file=None).survey(afresh=True)
    for (_, path), problem in survey.problems.items():
        if problem == OWN_OUTPUT:
            problem += ": name the sensor's log as the source, or send the output to another file"
        yield PROBLEM, f"{path}: {problem.replace('; waiting', ': correct the path, or start the sensor')}"
    for path, why in list(survey.passed_over.items())[:_MOST_TRIED]:
        yield OK, f"passing over {path}: {why}"
    yield from _outputs_to_come(watch, survey)
    if watch.archive and not Path(watch.archive).is_dir():
        yield WARNING, f"the archive, {watch.archive}, is not a folder, unless the first rotation creates it"
    sources = list(survey.sources.values())
    for found in sources[:_MOST_TRIED]:
        if found.is_pipe:
            yield OK, f"{found.name} is a pipe, which cannot be tried without consuming it"
        else:
            newest = replace(watch, pattern=found.paths[-1], archive=None)
            yield from _newest_file(newest, is_meant=found.choice > Choice.FOLDER)
    if more := len(sources[_MOST_TRIED:]):
        yield OK, f"{watch.pattern} has {counted(more, 'more source')}, which were not tried"


def _outputs_to_come(watch: Watch, survey: Survey) -> Findings:
    for output in map(Path, watch.outputs):
        is_covered = Path(watch.pattern).is_dir() or fnmatchcase(output.name, Path(watch.pattern).name)
        is_reported = (watch.sensor, str(output.resolve())) in survey.problems
        if (
            is_covered
            and not is_reported
            and str(output.parent.resolve()) in survey.folders
            and not output.exists()
        ):
            yield OK, f"passing over {output}: {OWN_OUTPUT}"


def _newest_file(watch: Watch, *, is_meant: bool) -> Findings:
    path = watch.pattern
    try:
        Path(path).open("rb").close()
    except OSError as error:
        yield PROBLEM, f"{path} {cannot_read(path, error)}"
        return
    with closing(Reader([watch], None)) as reader:
        batch = next(reader.batches(), None)
        problems = reader.problems()
    if problems:
        yield (PROBLEM, str(problems[0])) if is_meant else (OK, f"passing over {problems[0]}")
    elif batch and (rejects := batch.parsed.rejects):
        level = WARNING if batch.parsed.alerts.height or not is_meant else PROBLEM
        count = counted(len(rejects), "unreadable record")
        yield level, f"{path} begins with {count} ({rejects[0].cause}): see to its `format` or `columns`"
    else:
        yield (
            OK,
            f"{path}: {counted(batch.parsed.alerts.height if batch else 0, 'alert')} read from its start",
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
        frames = [batch.parsed.alerts for batch in islice(reader.batches(), _SAMPLED_BATCHES)]
    return pl.concat(frames) if frames else ALERT_SCHEMA.to_frame()

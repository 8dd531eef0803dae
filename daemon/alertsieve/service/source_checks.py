"""Whether the sources can be read."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from alertsieve.config.settings import Config
from alertsieve.formats.parser import Parser
from alertsieve.service.findings import OK, PROBLEM, WARNING, Finding, Findings, about
from alertsieve.tail.advice import cannot_read
from alertsieve.tail.discovery import Choice, Discovery
from alertsieve.tail.piece import Watch
from alertsieve.tail.reader import Reader
from alertsieve.text import counted


def source_findings(watches: Sequence[Watch], config: Config) -> Iterator[Finding]:
    for watch in watches:
        yield from about("source", partial(_source, watch))


def _source(watch: Watch) -> Findings:
    Parser(watch.options)
    survey = Discovery([watch], follow=True, own_file=None).survey(afresh=True)
    for (_, path), problem in survey.problems.items():
        yield PROBLEM, f"{path}: {problem.replace('; waiting', ': correct the path, or start the sensor')}"
    for found in survey.sources.values():
        if found.is_pipe:
            yield OK, f"{found.name} is a pipe, which cannot be tried without consuming it"
        else:
            yield from _newest_file(
                replace(watch, pattern=found.paths[-1]), is_meant=found.choice > Choice.FOLDER
            )


def _newest_file(watch: Watch, *, is_meant: bool) -> Findings:
    path = watch.pattern
    try:
        Path(path).open("rb").close()
    except OSError as error:
        yield PROBLEM, f"{path} {cannot_read(path, error)}"
        return
    with closing(Reader([watch], None, follow=False)) as reader:
        piece = next(reader.pieces(), None)
        problems = reader.problems()
    if problems:
        yield (PROBLEM, str(problems[0])) if is_meant else (OK, f"passing over {problems[0]}")
    elif piece and (rejects := piece.parsed.rejects):
        level = WARNING if piece.parsed.alerts.height or not is_meant else PROBLEM
        count = counted(len(rejects), "unreadable record")
        yield level, f"{path} begins with {count} ({rejects[0].cause}): see to its `format` or `columns`"
    else:
        yield (
            OK,
            f"{path}: {counted(piece.parsed.alerts.height if piece else 0, 'alert')} read from its start",
        )

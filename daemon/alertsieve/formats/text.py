"""Text logs. Each line goes to the first format that claims it, so one file may mix several."""

from collections.abc import Callable

import numpy as np
import polars as pl

from alertsieve.alerts import NO_ATTACHMENTS
from alertsieve.formats import eve
from alertsieve.formats.base import EXCERPT, SPAN_SCHEMA, Chunk, ParseContext, Parsed, Rejects
from alertsieve.formats.cef import reader as cef
from alertsieve.formats.draft import TIME_CAUSE, alerts_of, checked, combined
from alertsieve.formats.envelopes import repeats
from alertsieve.formats.envelopes.own_lines import without_own
from alertsieve.formats.envelopes.syslog import PREFIX
from alertsieve.formats.lines import MAX_LINE, TOO_LONG, Lines
from alertsieve.formats.snort import alert_csv, alert_json, fast, full, syslog
from alertsieve.formats.timestamps.dating import Dating
from alertsieve.formats.values.columns import Numbers, any_value, beside

LineReader = Callable[[pl.DataFrame, ParseContext], pl.DataFrame]

# A reader gets the `record`, syslog `prefix` and `text` of its lines. It returns a draft, in which it
# leaves out the lines that it knows not to be alerts. Looser claims come later.
LINE_FORMATS: dict[str, tuple[str, LineReader | None]] = {
    "fast": (fast.CLAIMS, fast.read),
    "eve": (eve.CLAIMS, eve.read),
    "json": (alert_json.CLAIMS, alert_json.read),
    "syslog": (syslog.CLAIMS, syslog.read),
    "packet dump or comment": (f"{fast.DUMP_LINE}|^#", None),
    "cef": (cef.CLAIMS, cef.read),
    "csv": (alert_csv.CLAIMS, alert_csv.read),
}
_PACKET_HEADERS = (
    pl.col("link_type").cast(pl.Int32),
    pl.when(pl.col("length") > 0).then("length").cast(pl.Int32),
)


def read_text(chunk: Chunk, lines: Lines, only: str | None, context: ParseContext, dating: Dating) -> Parsed:
    """Return the records in a chunk's lines. `only` is the format that the operator named, if any."""
    titles, count = np.full(len(lines.text), -1), len(lines.text)
    if only in (None, "full"):
        titles, count = full.find_records(lines, chunk.ending)
    frame = pl.DataFrame({"record": np.where(titles < 0, np.arange(len(titles)), titles), "text": lines.text})
    frame, in_full = frame.head(count), pl.Series(titles[:count] >= 0)

    drafts, records = [], 0
    if in_full.any():
        drafts.append(full.read(frame.filter(in_full), context))
        frame, records = frame.filter(~in_full), len(drafts[0])
        context.state.setdefault("format", "full")
    if not (written := frame["text"] != "").all():
        frame = frame.filter(written)
    records += len(frame)
    frame = repeats.unfolded(_with_prefixes(frame), context.state)
    if len(others := without_own(frame, context.own_mark)):
        drafts += _read_lines(others.select("record", "text", "prefix"), only, context)

    draft = _timed(repeats.counted(checked(combined(drafts)), frame), dating)
    rejects = _rejects(chunk, lines, titles, draft) if any_value(draft["cause"]) else ()
    good = draft.filter(pl.col("cause").is_null()) if rejects else draft
    repeats.note_last_alerts(frame, good["record"], context.state)
    return Parsed(
        alerts_of(good),
        _attachments(good),
        rejects,
        skipped=records - len(draft),
        consumed=lines.consumed if count == len(lines.text) else int(lines.starts[count]),
        state=context.state,
        offsets=chunk.offset + lines.starts[good["record"].to_numpy()],
    )


def _rejects(chunk: Chunk, lines: Lines, titles: Numbers, draft: pl.DataFrame) -> Rejects:
    last_lines = np.arange(len(titles))
    np.maximum.at(last_lines, titles[titles >= 0], np.flatnonzero(titles >= 0))
    records, causes = draft.select("record", "cause").drop_nulls()
    starts, ends = lines.starts[records.to_numpy()], lines.ends[last_lines[records.to_numpy()]]
    ends = np.where(ends - starts > MAX_LINE, starts + EXCERPT, ends)
    spans = pl.DataFrame({"start": starts, "end": ends, "cause": causes}, SPAN_SCHEMA)
    return Rejects(chunk.data, chunk.offset, spans)


def _with_prefixes(lines: pl.DataFrame) -> pl.DataFrame:
    prefixes = lines["text"].str.extract(PREFIX, 0).alias("prefix")
    lines = lines.hstack([prefixes])
    if any_value(prefixes):
        lines = lines.with_columns(pl.col("text").str.strip_prefix(pl.col("prefix").fill_null("")))
    return lines


def _read_lines(lines: pl.DataFrame, only: str | None, context: ParseContext) -> list[pl.DataFrame]:
    drafts = []
    for name, (claims, read) in LINE_FORMATS.items():
        if read and only not in (None, name):
            continue
        claimed = lines["text"].str.contains(claims)
        if not claimed.any():
            continue
        if read:
            drafts.append(draft := read(lines if claimed.all() else lines.filter(claimed), context))
            if "cause" in draft.columns and draft["cause"].has_nulls():
                context.state.setdefault("format", name)
        if claimed.all():
            return drafts
        lines = lines.filter(~claimed)
    unknown = f"not an alert in the {only} format" if only else "not an alert in any known format"
    cause = pl.when(pl.col("text") == TOO_LONG).then(pl.lit(f"the line is longer than {MAX_LINE} bytes"))
    foreign = pl.col("prefix").is_not_null() & ~pl.col("text").str.contains(syslog.ALERT_TRACES)
    return [*drafts, lines.filter(~foreign).select("record", cause=cause.otherwise(pl.lit(unknown)))]


def _timed(draft: pl.DataFrame, dating: Dating) -> pl.DataFrame:
    """Give a time to each readable record. A broken one is left undated, lest it move the year."""
    undated = draft["time"].is_null() & draft["cause"].is_null()
    if undated.all() and len(draft):
        draft = beside(draft, time=pl.Series(dating.instants(draft)))
    elif undated.any():
        instants = pl.Series(dating.instants(draft.filter(undated)))
        draft = beside(draft, draft["time"].scatter(undated.arg_true(), instants))
    return beside(draft, draft.select(TIME_CAUSE))


def _attachments(draft: pl.DataFrame) -> pl.DataFrame:
    parts = [NO_ATTACHMENTS.clone()]
    for kind, headers in (("packet", _PACKET_HEADERS), ("payload", ())):
        if any_value(draft[kind]):
            part = draft.select(*headers, row=pl.int_range(pl.len()), kind=pl.lit(kind), data=kind)
            parts.append(part.filter(pl.col("data").bin.size() > 0))
    return pl.concat(parts, how="diagonal").sort("row", maintain_order=True) if parts[1:] else parts[0]

"""Runs of equal messages that a syslog daemon has folded into one line."""

from typing import Any

import polars as pl

from alertsieve.formats.draft import MOST_REPEATS
from alertsieve.formats.envelopes.syslog import STAMP
from alertsieve.formats.values.columns import any_value, joined

# The key in the parser's state of each host's last line, where that was an alert.
LAST_ALERTS = "last alerts"

_MOST_NOTED_BYTES = 16_384
# A daemon reports a run within minutes, so only the end of a chunk can be continued in the next.
_LINES_NOTED = 2048
# rsyslog quotes this many bytes of the message, a leading space included.
_LONGEST_QUOTE = 800
_WORDS = "message repeated "
_TIMES = _WORDS + "([1-9][0-9]{0,8}) times?"
# Some daemons put no colon after the program's name, which then stays in front of the message.
_NAMES = r"^(?:[A-Za-z0-9_.:-]+(?:\[[0-9]+\])? ){0,4} ?"
_QUOTING = rf"{_NAMES}{_TIMES}: \[ ?"
_CLASSIC = rf"{_NAMES}(?:--- )?last {_TIMES}(?: ---)?$"

_PREFIX, _TEXT = pl.col("prefix"), pl.col("text")
_LINE = _PREFIX + _TEXT
_STAMP = _LINE.str.extract(STAMP, 0)
# Empty in a log that names no hosts, where the program or the message comes first.
_HOST = pl.when(_STAMP.is_not_null()).then(
    _LINE.str.strip_prefix(_STAMP)
    .str.replace("^last message .*", "")
    .str.extract(r"^([^ \[]*[^ \[:]) ")
    .fill_null("")
)
_QUOTED = _TEXT.str.extract(_QUOTING).cast(pl.Int64)
_UNQUOTED = (
    pl.when(_QUOTED.is_null())
    .then(_TEXT)
    .otherwise(_TEXT.str.replace(_QUOTING, "").str.strip_suffix("]").str.strip_chars_end(" "))
)
_IS_CUT = _QUOTED.is_not_null() & (_TEXT.str.replace(_QUOTING, "").str.len_bytes() >= _LONGEST_QUOTE)


def unfolded(lines: pl.DataFrame, state: dict[str, Any]) -> pl.DataFrame:
    """Give each folded line the `prefix` and `text` of the message that it stands for.

    Adds `repeated`, the count, and `borrowed`, which marks a line that did not hold the message itself.
    """
    # Without a prefix the words can only come first, which is quicker to see.
    texts = lines["text"].str
    folded = texts.contains(_WORDS, literal=True) if any_value(lines["prefix"]) else texts.starts_with(_WORDS)
    if not folded.any():
        return lines
    lines = lines.with_columns(
        host=_HOST,
        stamp=_STAMP,
        text=_UNQUOTED,
        quoted=_QUOTED,
        classic=_TEXT.str.extract(_CLASSIC).cast(pl.Int64),
        cut=_IS_CUT,
    ).with_columns(tag=_PREFIX.str.strip_prefix(pl.col("stamp")))
    noted = pl.DataFrame(
        state.get(LAST_ALERTS), dict.fromkeys(("host", "tag", "text"), pl.String), orient="row"
    )
    is_whole = pl.col("classic").is_null() & ~pl.col("cut").fill_null(False)
    earlier_tag, earlier_text = pl.col("earlier_tag"), pl.col("earlier_text")
    # The cut may have split a character.
    continues = pl.col("cut") & earlier_text.str.contains(_TEXT.str.head(-4), literal=True)
    takes_earlier = (
        (pl.col("classic").is_not_null() | continues)
        & earlier_text.is_not_null()
        & pl.col("host").is_not_null()
    )
    return (
        pl.concat([noted, lines], how="diagonal")
        .with_columns(
            pl.when(is_whole).then(name).forward_fill().over("host").alias(f"earlier_{name}")
            for name in ("tag", "text")
        )
        .slice(len(noted))
        .select(
            "record",
            text=pl.when(takes_earlier).then(earlier_text).otherwise(_TEXT),
            prefix=pl.when(takes_earlier).then(pl.col("stamp") + earlier_tag).otherwise(_PREFIX),
            repeated=pl.coalesce("quoted", "classic"),
            borrowed=pl.col("classic").is_not_null(),
        )
    )


def counted(draft: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """Return a checked draft with the counts of its unfolded lines."""
    if "repeated" not in lines.columns:
        return draft
    repeated = pl.col("repeated")
    total = (repeated.fill_null(1) * pl.col("repeats").fill_null(1)).clip(upper_bound=MOST_REPEATS)
    return (
        draft.join(lines.select("record", "repeated", "borrowed"), "record", "left", maintain_order="left")
        # The message has been rejected once, and this line holds nothing of it to retry.
        .filter(pl.col("cause").is_null() | ~pl.col("borrowed").fill_null(False))
        .with_columns(
            joined("extra", '"repeated":' + repeated.cast(pl.String)), repeats=pl.when(total > 1).then(total)
        )
        .drop("repeated", "borrowed")
    )


def note_last_alerts(lines: pl.DataFrame, alert_records: pl.Series, state: dict[str, Any]) -> None:
    """Note in `state` the alerts that a line in the next chunk may say were repeated."""
    earlier = state.pop(LAST_ALERTS, [])
    if len(lines) > _LINES_NOTED:
        earlier = []
    lines = lines.tail(_LINES_NOTED).drop_nulls("prefix")
    last = {host: [host, tag, text] for host, tag, text in earlier}
    if len(lines):
        newest = lines.select("record", "text", host=_HOST, tag=_PREFIX.str.strip_prefix(_STAMP))
        alerts = set(alert_records.tail(_LINES_NOTED).to_list())
        newest = newest.drop_nulls().unique("host", keep="last", maintain_order=True)
        for record, text, host, tag in newest.rows():
            last.pop(host, None)
            if record in alerts:
                last[host] = [host, tag, text]
    kept, room = [], _MOST_NOTED_BYTES
    for line in reversed(last.values()):
        if (size := sum(map(len, line))) <= room:
            kept.append(line)
            room -= size
    if kept:
        state[LAST_ALERTS] = kept[::-1]

"""Snort's binary spool: events, and the packets and extra data that refer to them."""

import numpy as np
import polars as pl

from alertsieve.alerts import ATTACHMENT_SCHEMA, NO_ATTACHMENTS
from alertsieve.formats.base import MAX_RECORD, Chunk, Ending, Parsed, ParserState, Reject
from alertsieve.formats.draft import alerts_of, checked, combined
from alertsieve.formats.snort.maps import Maps
from alertsieve.formats.unified2.events import Bodies, read_events
from alertsieve.formats.unified2.records import (
    EVENT_SIZES,
    EXTRA_DATA,
    FIXED_SIZES,
    HEADER_SIZE,
    PACKET,
    split_records,
)
from alertsieve.formats.values.columns import Numbers, beside, joined
from alertsieve.formats.values.packets import METHODS, Packets, host_in, name_member, request_in, request_text

_URI = 9
# The extra data that names what an alert is about, with its key in `extra`.
_NAMED = {5: "attachment_name", 10: "http_host"}
_EXTRA_DATA_KINDS = {
    1: "forwarded-for-ipv4", 2: "forwarded-for-ipv6", 3: "reviewed-by", 4: "unzipped", 5: "attachment-name",
    6: "mail-sender", 7: "mail-recipient", 8: "mail-headers", _URI: "http-uri", 10: "http-host",
    11: "ipv6-source", 12: "ipv6-destination", 13: "normalised-script",
}  # fmt: skip
_METHOD_NUMBERS = [int.from_bytes(method) for method in METHODS]


def read_unified2(chunk: Chunk, state: ParserState, maps: Maps) -> Parsed:
    records = split_records(chunk, bool(state.get("dropping")))
    # The padding lets fixed-width reads work on a chunk of any size.
    data = chunk.data.ljust(64, b"\0")
    starts = np.array(records.starts, np.int64)
    headers = Bodies(data, starts, np.full(len(starts), HEADER_SIZE))
    kinds, bodies = headers.number(0), Bodies(data, starts + HEADER_SIZE, headers.number(4))
    is_event = np.isin(kinds, list(EVENT_SIZES))

    consumed, rejects = records.end, records.rejects
    if chunk.ending is Ending.OPEN and is_event.any():
        # The last event's packet may be about to follow.
        last = int(starts[is_event][-1])
        undamaged = not rejects or rejects[-1].offset < chunk.offset + last
        if undamaged and len(chunk.data) - last <= MAX_RECORD:
            ready = starts < last
            consumed, kinds, bodies, is_event = last, kinds[ready], bodies.subset(ready), is_event[ready]

    drafts = [read_events(kind, bodies.subset(kinds == kind)) for kind in np.unique(kinds[is_event]).tolist()]
    draft = checked(combined([_with_text(part, maps) for part in drafts]))
    if draft["cause"].null_count() < len(draft):
        for start, cause in draft.select("record", "cause").drop_nulls().iter_rows():
            end = start + int.from_bytes(data[start - 4 : start])
            rejects.append(Reject(chunk.offset + start - HEADER_SIZE, data[start - HEADER_SIZE : end], cause))
        draft = draft.filter(pl.col("cause").is_null())

    is_attachment = np.isin(kinds, list(FIXED_SIZES))
    attachments = NO_ATTACHMENTS.clone()
    if is_attachment.any():
        attachments, draft = _attach(kinds[is_attachment], bodies.subset(is_attachment), draft)
    next_state = {"format": "unified2", "dropping": True} if records.lost else {"format": "unified2"}
    rejects.sort(key=lambda reject: reject.offset)
    skipped = int((~is_event & ~is_attachment).sum())
    return Parsed(alerts_of(draft), attachments, tuple(rejects), skipped, consumed, next_state)


def _with_text(events: pl.DataFrame, maps: Maps) -> pl.DataFrame:
    known = maps.signature_facts(events["signature_key"])
    classification = maps.class_texts(events["class_id"]).fill_null(known["classification"])
    return beside(events, known["signature"], classification=classification)


def _attach(kinds: Numbers, bodies: Bodies, draft: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The attachments, and the draft with the lengths, requests and names that they give."""
    is_extra, is_packet = kinds == EXTRA_DATA, kinds == PACKET
    keys = np.where(is_extra, bodies.event_keys(12), bodies.event_keys(4))
    subkinds = bodies.number(20)  # A packet's link type, or the kind of extra data.
    starts = bodies.starts + np.where(is_extra, FIXED_SIZES[EXTRA_DATA], FIXED_SIZES[PACKET])
    stated = np.where(is_extra, bodies.number(28) - 8, bodies.number(24))
    ends = np.clip(starts + stated, starts, bodies.starts + bodies.sizes)
    packets = Packets(bodies.buffer, starts, ends, np.where(is_packet, subkinds, -1), tunnelled=True)
    lengths = packets.datagram_lengths()

    event_starts = draft["record"].to_numpy()
    preceding = np.searchsorted(event_starts, bodies.starts) - 1
    rows = _rows(draft["event_key"].to_numpy(), preceding, keys)
    event_lengths = np.zeros(len(draft), np.int64)
    measured = np.flatnonzero((rows >= 0) & (lengths > 0))
    measured_rows, first = np.unique(rows[measured], return_index=True)
    event_lengths[measured_rows] = lengths[measured[first]]

    # Only what directly follows an event gives its request: later records may fall in another chunk.
    payload_starts = np.where(is_packet, packets.tcp_payload_starts(), starts)
    payloads = Bodies(bodies.data, payload_starts, ends - payload_starts)
    is_uri = is_extra & (subkinds == _URI)
    is_request = is_uri | ~is_extra & np.isin(payloads.number(0), _METHOD_NUMBERS)
    is_name = is_extra & np.isin(subkinds, list(_NAMED))
    requests: list[str | None] = [None] * len(draft)
    hosts, files = requests.copy(), requests.copy()
    for item in np.flatnonzero((is_request | is_name) & (rows >= 0) & (rows == preceding)).tolist():
        content, row = bodies.data[payload_starts[item] : ends[item]], rows[item]
        if is_name[item]:
            found = hosts if (key := _NAMED[subkinds[item]]) == "http_host" else files
            found[row] = found[row] or name_member(key, content)
        elif is_uri[item]:
            requests[row] = requests[row] or request_text(content.decode(errors="replace"), "")
        else:
            requests[row], hosts[row] = requests[row] or request_in(content), hosts[row] or host_in(content)

    names = {**_EXTRA_DATA_KINDS, -1: "packet", -2: "payload"}
    codes, code_of_item = np.unique(np.where(is_extra, subkinds, is_packet - 2), return_inverse=True)
    kind_names = pl.Series([names.get(code, f"extra-{code}") for code in codes.tolist()])
    contents = [bodies.data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    attachments = pl.DataFrame(
        {
            "row": rows,
            "event_key": keys,
            "kind": kind_names.gather(code_of_item),
            "link_type": np.where(is_packet & (subkinds < 2**16), subkinds, -1),
            "length": np.where(lengths > 0, lengths, -1),
            "data": contents,
        },
        schema=ATTACHMENT_SCHEMA,
    ).with_columns(pl.col("row", "link_type", "length").replace(-1, None))
    if any(hosts) or any(files):
        draft = draft.with_columns(
            joined("extra", *(pl.Series(each, dtype=pl.String) for each in (hosts, files)))
        )
    return attachments, beside(
        draft, length=pl.Series(event_lengths), request=pl.Series(requests, dtype=pl.String)
    )


def _rows(event_keys: Numbers, preceding: Numbers, keys: Numbers) -> Numbers:
    """For each key, the latest event up to `preceding` that has it, or -1. Event ids wrap and restart."""
    count = len(event_keys)
    if not count:
        return np.full(len(keys), -1)
    _, ranks = np.unique(np.concatenate([event_keys, keys]), return_inverse=True)
    ordered = np.sort(ranks[:count] * count + np.arange(count))
    place = np.searchsorted(ordered, ranks[count:] * count + preceding, side="right") - 1
    found = ordered[place]
    return np.where((place >= 0) & (found // count == ranks[count:]), found % count, -1)

"""Suppressions in each sensor's own syntax. Alert text appears only inside one-line comments."""

import ipaddress
from collections.abc import Iterator, Sequence

from alertsieve import times
from alertsieve.text import counted, plain
from alertsieve.tuning.suppressions import Suppression

_LONGEST_MESSAGE = 120
_HEADING = "Proposed by alertsieve tune. A sensor never logs what these match: read each before you use it."


def threshold_lines(suppressions: Sequence[Suppression], syntax: str) -> Iterator[str]:
    """Snort 2's threshold.conf and Suricata's threshold.config spell a suppression alike."""
    if syntax == "snort3":
        yield from (f"-- {_HEADING}", "suppress =", "{")
        for each in suppressions:
            yield from (f"    -- {line}" for line in _evidence(each))
            rule = f"gid = {each.gid:d}, sid = {each.sid:d}"
            yield f"    {{ {rule}, track = '{each.track}', ip = '{_ip(each)}' }},"
        yield "}"
        return
    yield f"# {_HEADING}"
    for each in suppressions:
        yield from ("", *(f"# {line}" for line in _evidence(each)))
        yield f"suppress gen_id {each.gid:d}, sig_id {each.sid:d}, track {each.track}, ip {_ip(each)}"


def _ip(suppression: Suppression) -> str:
    return str(ipaddress.ip_address(suppression.ip.partition("%")[0]))


def _evidence(each: Suppression) -> Iterator[str]:
    # The closing quote keeps a last backslash from joining the next line to this one.
    message = plain(each.signature or "").encode("ascii", "backslashreplace").decode()
    yield f'"{message[:_LONGEST_MESSAGE]}"'
    yield (
        f"Matches {counted(each.alerts, 'alert')} in {counted(each.groups, 'group')}, "
        f"{times.readable(each.first_seen)[:10]} to {times.readable(each.last_seen)[:10]}: "
        f"{each.labelled_false:,} labelled false, none true, {each.open_alerts:,} open."
    )
    if each.track == "by_dst":
        yield "It will also hide this signature from any new source to this host."

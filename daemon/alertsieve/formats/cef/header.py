"""The seven fields that start a CEF record."""

import re
from typing import Any

from alertsieve.formats.draft import LONGEST_KEY, draft_schema
from alertsieve.formats.values.columns import cached, members

HEADER_KEYS = frozenset(("vendor", "product", "version", "class_id", "severity", "log_host"))
HEADER_SCHEMA = draft_schema("rule", "gid", "sid", "rev", "signature", "priority", "extra")

_FIELD = r"(?:[^|\\]|\\.)*"
# barnyard2 leaves out the pipe after its version, and escapes nothing in the name.
_BARNYARD2_PATTERN = (
    r"0\|snort\|barnyard2\|([0-9]\.[0-9]{1,2})([0-9]{1,10}:[0-9]{1,10}:[0-9]{1,10})\|(.*)\|(-?[0-9]{1,10})\|"
)
HEADER = rf"^(?:{_BARNYARD2_PATTERN}|(?:{_FIELD}\|){{6}}{_FIELD}(?:\||$))"

_BARNYARD2 = re.compile(_BARNYARD2_PATTERN)
_FIELDS = re.compile(rf"({_FIELD}+)\|")
_ESCAPE = re.compile(r"\\([|\\])")
_SNORT_IDS = re.compile(r"([0-9]{1,10}):([0-9]{1,10})(?::([0-9]{1,10}))?")
_PRIORITY_OF_SEVERITY = {
    **dict.fromkeys(("9", "10", "very-high", "very high", "critical"), 1),
    **dict.fromkeys(("7", "8", "high", "major"), 2),
    **dict.fromkeys(("4", "5", "6", "medium", "minor", "warning"), 3),
    **dict.fromkeys(("0", "1", "2", "3", "low", "info", "informational"), 4),
}


@cached
def read_header(text: str) -> tuple[Any, ...]:
    if barnyard2 := _BARNYARD2.fullmatch(text):
        vendor, product = "snort", "barnyard2"
        version, class_id, name, severity = barnyard2.groups()
        priority: int | None = 11 - int(severity)
    else:
        fields = [_ESCAPE.sub(r"\1", field) for field in _FIELDS.findall(text + "|")]
        vendor, product, version, class_id, name, severity = fields[1:7]
        priority = _PRIORITY_OF_SEVERITY.get(severity.strip().lower())
    extra = members(
        {"vendor": vendor, "product": product, "version": version, "class_id": class_id, "severity": severity}
    )
    if ids := _SNORT_IDS.fullmatch(class_id):
        gid, sid, rev = (None if part is None else int(part) for part in ids.groups())
        return f"{gid}:{sid}", gid, sid, rev, name, priority, extra
    return f"{vendor}|{product}|{class_id}"[:LONGEST_KEY], None, None, None, name, priority, extra

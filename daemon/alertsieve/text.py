"""Keeping text that attackers wrote from acting on a terminal or a log."""

# Control characters, line separators, and the marks that reverse the direction of text.
UNSAFE = (
    *range(0x20),
    *range(0x7F, 0xA0),
    0x061C,
    0x200E,
    0x200F,
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
)
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in (*UNSAFE, *range(0xD800, 0xE000))}


def plain(text: object) -> str:
    """One line of inert text, with whatever was not inert written as an escape."""
    return str(text).translate(_ESCAPES)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_groups(alerts: int, groups: int, noun: str = "alert") -> str:
    return f"{counted(alerts, noun)} in {counted(groups, 'group')}"

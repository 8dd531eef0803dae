"""Keeping JSON text within what PostgreSQL's jsonb, and the programs that query it, can read."""

import json
import re

# Python's own reader gives up a little under 1,000 levels.
DEEPEST = 256
# Finds all that `cleaned` changes, apart from nesting. Python, polars and PostgreSQL read it alike.
SUSPECT = r"\\u(?:0000|[dD][89a-fA-F])|[0-9][eE][+-]?[0-9]{3,}(?:[\],}\s]|$)|[0-9]{100}"

# A string that never closes is taken to the end, so that no later quote starts another search for it.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|-?[0-9][0-9.eE+-]*|[\[\]{}]', re.DOTALL)
_LOW_HALF = r"u[dD][c-fC-F][0-9a-fA-F]{2}"
# Pairs and escaped backslashes are matched too, so that they are left alone.
_ESCAPE = re.compile(
    rf"(\\\\|\\u[dD][89abAB][0-9a-fA-F]{{2}}\\{_LOW_HALF})|\\u(?:0000|[dD][89a-fA-F][0-9a-fA-F]{{2}})"
)
_OUTSIZE = re.compile(r"[eE][+-]?[0-9]{3}|[0-9]{100}")


def cleaned(text: str) -> str:
    """Return JSON text that jsonb accepts. Text that needs no change comes back as it is.

    A NUL or half a surrogate pair becomes U+FFFD. A number with 100 digits in a row or three in its
    exponent, and an array or object below DEEPEST levels, become strings of their text.
    """
    parts: list[str] = []
    copied = depth = too_deep_from = 0
    for found in _TOKEN.finditer(text):
        token, start = found[0], found.start()
        if token in "[{":
            depth += 1
            if depth == DEEPEST + 1:
                too_deep_from = start
            continue
        if token in "]}":
            depth -= 1
            if depth != DEEPEST:
                continue
            start = too_deep_from
            token = json.dumps(text[start : found.end()])
        elif depth > DEEPEST:
            continue
        elif token.startswith('"'):
            token = _ESCAPE.sub(lambda escape: escape[1] or r"\ufffd", token)
        elif _OUTSIZE.search(token):
            token = f'"{token}"'
        parts += text[copied:start], token
        copied = found.end()
    return "".join(parts) + text[copied:]

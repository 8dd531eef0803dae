"""Telling a server's address from a file's path."""

import re

# A word and an equals sign come first. A password anywhere else shows a string that has been mistyped.
_CONNINFO = re.compile(r"""^[\s"']*[A-Za-z_]+\s*=|^[^/]*[\s;,](?:password|pwd)\s*=""", re.IGNORECASE)


def is_conninfo(location: str) -> bool:
    """Return whether it is a libpq string such as `host=db dbname=alerts`."""
    return bool(_CONNINFO.search(location))


def is_url(location: str) -> bool:
    """Return whether it names a server, by a URL or a libpq string."""
    return "://" in location or is_conninfo(location)


def is_local(location: str) -> bool:
    """Return whether a server is on this host. One that is reached through a socket has a path or no host."""
    named = re.search(r"(?:^|[\s?&])host(?:addr)?\s*=\s*'?([^\s&']*)", location)
    in_url = re.search(r"://(?:[^/]*@)?([^/?]*)", location)
    host = found[1] if (found := named or in_url) else ""
    return not host or host.lower().startswith((":", "/", "%2f", "localhost", "127.", "[::1]"))

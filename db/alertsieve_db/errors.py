"""Database failures, in words for an operator."""


class StoreError(Exception):
    """The database cannot be used as asked."""


class Unavailable(StoreError):  # noqa: N818
    """The database is down, locked or full. Trying again later may work."""


class NoDatabase(StoreError):  # noqa: N818
    """There is no database yet, and the caller would not have one created."""


class OldSchema(StoreError):  # noqa: N818
    """The database is an earlier version's, and the caller would not have it upgraded."""

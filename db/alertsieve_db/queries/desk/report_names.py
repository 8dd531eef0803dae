"""The reports, each with the columns that it lists from the largest down. Light enough for `--help`."""

REPORT_ORDERS = {
    "daily": ("day",),
    "verdicts": ("day", "alerts", "sensor", "verdict", "reason"),
    "signatures": ("alerts", "rule"),
    "hosts": ("alerts", "host"),
    "groups": ("alerts", "group_id"),
    "suppressed": ("suppressed", "group_id"),
    "labels": ("action_id",),
    "models": ("model_id",),
}

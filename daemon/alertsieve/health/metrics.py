"""A deployment's status as Prometheus metrics."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from alertsieve import times
from alertsieve.config.settings import Config
from alertsieve.health.concerns import Level, concerns
from alertsieve.health.status import Status
from alertsieve.pipeline.commit import Stored
from alertsieve_db.schema.decisions import Decision

# What this process has stored, whether it is storing, the status if the database answers, and the settings.
Scrape = tuple[Stored, bool, Status | None, Config]


def registry(read: Callable[[], Scrape]) -> CollectorRegistry:
    made = CollectorRegistry()
    ProcessCollector(registry=made)
    made.register(_Collector(read))
    return made


class _Collector(Collector):
    def __init__(self, read: Callable[[], Scrape]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        stored, is_storing, status, config = self._read()
        yield _alerts(stored)
        yield _gauge("storing", "1 unless this daemon is paused or stuck", is_storing)
        yield _gauge("database_up", "1 if the database answered", status is not None)
        if status is not None:
            level = max((concern.level for concern in concerns(status, config)), default=Level.OK)
            yield _gauge("status", "The exit code of `status`: 0 well, 1 warning, 2 critical", level)
            yield from _of_sources(status)
            yield from _of_deployment(status)


def _alerts(stored: Stored) -> Metric:
    family = CounterMetricFamily(
        "alertsieve_alerts", "Alerts stored since this daemon started", labels=["verdict", "reason"]
    )
    counts = Counter({(decision.verdict, decision.reason): 0 for decision in Decision})
    for decision, count in stored.decisions.copy().items():
        counts[decision.verdict, decision.reason] += count
    for key, count in counts.items():
        family.add_metric(key, count)
    return family


def _of_sources(status: Status) -> Iterator[Metric]:
    yield _gauge(
        "sources", "How many there are; only the most notable have metrics of their own", status.source_count
    )
    followed = {(each.sensor, each.host, each.name): each for each in status.sources if each.followed}
    for name, text, value in (
        ("source_lag_bytes", "Bytes not yet read", {key: each.lag_bytes for key, each in followed.items()}),
        ("source_unreadable", "Unreadable records", {key: each.unreadable for key, each in followed.items()}),
        (
            "source_gaps",
            "Truncations that may have lost records",
            {key: each.gap.count if each.gap else 0 for key, each in followed.items()},
        ),
        (
            "source_last_alert_timestamp_seconds",
            "The time of the last alert",
            {key: _seconds(each.last_alert_at) for key, each in followed.items()},
        ),
    ):
        yield _gauges(name, text, ("sensor", "host", "source"), value)


def _of_deployment(status: Status) -> Iterator[Metric]:
    model, training = status.model, status.training
    yield _gauge("reduction_ratio", "The share of all alerts that were suppressed", status.reduction)
    yield _gauge("suppression_on", "0 while all hiding is switched off", status.suppression_on)
    yield _gauge("database_bytes", "The size of the database", status.database_bytes)
    yield _gauge("disk_free_bytes", "Free space on the database's disk", status.free_bytes)
    days = status.days_until_full
    yield _gauge("disk_full_in_seconds", "Time until ingest must pause", days and days * 86400)
    backlog = {(name,): count for name, count in status.backlog.items()}
    yield _gauges("output_backlog", "Alerts not yet forwarded", ("output",), backlog)
    if model:
        yield _gauge("model_id", "The active model", model.id)
        yield _gauge("model_timestamp_seconds", "When it was trained", _seconds(model.created_at))
        missed = model.miss_estimate.rate if model.miss_estimate else None
        yield _gauge("miss_ratio", "The estimated share of true alerts that it hides", missed)
    if training:
        yield _gauge(
            "training_timestamp_seconds", "When the last training began", _seconds(training.started_at)
        )
        yield _gauge("training_failed", "1 if it failed", training.outcome == "failed")


def _seconds(moment: int | None) -> float | None:
    return None if moment is None else moment / times.SECOND


def _gauge(name: str, text: str, value: float | None) -> Metric:
    return _gauges(name, text, (), {(): value})


def _gauges(name: str, text: str, labels: tuple[str, ...], values: Mapping[Any, float | None]) -> Metric:
    family = GaugeMetricFamily(f"alertsieve_{name}", text, labels=labels)
    for key, value in values.items():
        if value is not None:
            family.add_metric(key, float(value))
    return family

"""What the labelled audit sample says of the alerts that models, patterns and analyst memory hide."""

import json
from dataclasses import dataclass

from sqlalchemy import Connection

from alertsieve_db.database import Database
from alertsieve_db.queries import control, models, selection
from alertsieve_db.queries.desk import audits
from alertsieve_db.queries.desk.audits import Period
from alertsieve_db.schema.decisions import Decision

CONFIDENCE = 0.95
# The sample spans all the models of this many days, since answering it brings a new model.
DAYS = 30
# It is also judged over these, so that a good month cannot cover for a bad day.
SHORTER_DAYS = (7, 1)


@dataclass(frozen=True)
class Sample:
    # The alerts that were hidden or audited, which the sample stands for.
    stands_for: int
    audited: int
    labelled: int
    found_true: int

    def true_hidden(self) -> tuple[float, float, float]:
        """How many of those are true: the estimate, and the ends of its interval. It needs a label.

        The sample is drawn by lot, but analysts choose which of it to label. So the interval allows for
        all of the unlabelled part being false, and for all of it being true.
        """
        low, _ = binomial_interval(self.found_true, self.audited)
        _, high = binomial_interval(self.found_true + self.audited - self.labelled, self.audited)
        return (
            self.stands_for * self.found_true / self.labelled,
            self.stands_for * low,
            self.stands_for * high,
        )

    def describe(self, subject: str = "it") -> str:
        if not self.labelled:
            return _unknown(self.audited)
        found, low, high = self.true_hidden()
        return (
            f"{found:,.0f} of the {self.stands_for:,} that {subject} hid "
            f"(95% interval {low:,.0f} to {high:,.0f}), "
            f"from {_evidence(self.found_true, self.labelled, self.audited)}"
        )


@dataclass(frozen=True)
class MissEstimate:
    """What the models hide, as shares of the true alerts. They are None until an audit alert is labelled."""

    model_id: int
    budget: float
    audited: int
    labelled: int
    found_true: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def over_budget(self) -> bool:
        return self.low is not None and self.low > self.budget

    def describe(self) -> str:
        if self.rate is None:
            return _unknown(self.audited)
        return (
            f"{self.rate:.2%} (95% interval {self.low:.2%} to {self.high:.2%}; budget {self.budget:.2%}), "
            f"from {_evidence(self.found_true, self.labelled, self.audited)}"
        )


def _unknown(audited: int) -> str:
    return f"unknown: none of {audited:,} audited alerts is labelled"


def _evidence(found_true: int, labelled: int, audited: int) -> str:
    return f"{found_true:,} true among {labelled:,} labelled of {audited:,} audited alerts"


def binomial_interval(hits: float, trials: float) -> tuple[float, float]:
    """The Clopper-Pearson interval for a share."""
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE) / 2
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0
    high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1
    return float(low), float(high)


def periods(connection: Connection) -> list[Period]:
    """The periods over which models are judged, longest first. They stand still while models are stopped."""
    switches = control.read(connection)
    last_id = switches.halted_at_id or selection.last_alert_id(connection)
    recent = audits.recent_periods(connection, DAYS, switches.audit_after_id, last_id)
    return list(dict.fromkeys(recent[:days][-1] for days in (DAYS, *SHORTER_DAYS))) if recent else []


def of_memory(connection: Connection) -> Sample | None:
    return _recent_sample(connection, Decision.AUDIT_LABEL, Decision.SUPPRESS_LABEL)


def of_patterns(connection: Connection) -> Sample | None:
    return _recent_sample(connection, Decision.AUDIT_PATTERN, Decision.SUPPRESS_PATTERN)


def _recent_sample(connection: Connection, audit: Decision, hidden: Decision) -> Sample | None:
    """The sample of what a decision hid, or None if it has lately hidden nothing."""
    for period in audits.recent_periods(connection, DAYS, 0, selection.last_alert_id(connection))[-1:]:
        if audits.count_decided(connection, hidden, period):
            return _sample(connection, audit, hidden, period)
    return None


def estimate(connection: Connection) -> MissEstimate | None:
    """The models' miss rate over the longest period, or one that is over budget. None without a model."""
    model_id = control.read(connection).active_model_id
    if model_id is None or (model := models.describe(connection, model_id)) is None:
        return None
    budget, found = json.loads(model["figures"])["miss_budget"], []
    for period in periods(connection):
        found.append(latest := _miss_estimate(connection, model_id, budget, period))
        if latest.over_budget:
            return latest
        if not latest.found_true:
            break
    return found[0] if found else MissEstimate(model_id, budget, 0, 0, 0)


def _miss_estimate(connection: Connection, model_id: int, budget: float, period: Period) -> MissEstimate:
    sample = _sample(connection, Decision.AUDIT_MODEL, Decision.SUPPRESS_MODEL, period)
    counts = (model_id, budget, sample.audited, sample.labelled, sample.found_true)
    if not sample.labelled:
        return MissEstimate(*counts)
    caught = audits.count_true_shown(connection, period)
    return MissEstimate(
        *counts, *(missed / (missed + caught) if missed else 0.0 for missed in sample.true_hidden())
    )


def _sample(connection: Connection, audit: Decision, hidden: Decision, period: Period) -> Sample:
    counts = audits.sample_counts(connection, audit, period)
    drawn, passed = (audits.count_decided(connection, decision, period) for decision in (audit, hidden))
    return Sample(round(counts[0] * (drawn + passed) / drawn) if drawn else counts[0], *counts)


def enforce(database: Database) -> str | None:
    """Stop models from suppressing while the interval lies above the budget. Says why if it newly did."""
    with database.read() as connection:
        switches, longest = control.read(connection), periods(connection)[:1]
        if switches.active_model_id is None or not longest:
            return None
        *_, found_true = audits.sample_counts(connection, Decision.AUDIT_MODEL, longest[0])
        found = estimate(connection) if found_true else None
    why = f"the audit puts the miss rate at {found.describe()}" if found and found.over_budget else None
    if why != switches.model_halted:
        with database.write() as connection:
            control.set_halted(connection, why, longest[0].last_id if why else None)
    return why if switches.model_halted is None else None

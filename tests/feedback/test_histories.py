"""Random histories of all that people do to alerts, compared after each step with a plain model.

The suite plays a few seeded histories. For more, set ALERTSIEVE_HISTORIES.
"""

import copy
import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pytest

from alertsieve import times
from alertsieve.admin import retention
from alertsieve.errors import UserError
from alertsieve.feedback import labelling, targets
from alertsieve.feedback.actions import Author
from alertsieve.training import calibration, examples
from alertsieve_db.database import Database
from alertsieve_db.queries import totals
from alertsieve_db.queries.filters import Filter
from tests.support.site import START, line

HISTORIES = int(os.environ.get("ALERTSIEVE_HISTORIES", "6"))
STEPS = 45
SIDS, SOURCES = (1, 2, 3), ("10.0.0.1", "10.0.0.7")
ALERTS = """
    SELECT id, group_id, sid, dst_port, verdict, reason, released, label FROM alerts ORDER BY id"""


@dataclass
class Alert:
    group: int
    sid: int
    # Each alert goes to a port of its own, by which it is known whatever its id.
    port: int
    verdict: str
    reason: str
    # The step at which it was released.
    released: int | None = None
    stored: bool = True


@dataclass
class Decision:
    action_id: int
    step: int
    # The step at which its author looked.
    looked: int
    alerts: set
    # None for a resolution.
    is_true: bool | None


@dataclass
class Model:
    alerts: dict = field(default_factory=dict)
    # Those that stand, oldest first.
    decisions: list = field(default_factory=list)
    mutes: list = field(default_factory=list)

    def label_of(self, alert_id):
        covering = (
            each for each in self.decisions[::-1] if each.is_true is not None and alert_id in each.alerts
        )
        return next(covering, None)

    def is_true(self, alert_id):
        label = self.label_of(alert_id)
        return label and label.is_true

    def is_open(self, alert_id):
        alert = self.alerts[alert_id]
        if not alert.stored or (alert.verdict == "suppress" and alert.released is None):
            return False
        since = -1 if alert.released is None else alert.released
        return not any(alert_id in each.alerts and each.looked > since for each in self.decisions)

    def groups_of(self, decision):
        return {self.alerts[alert_id].group for alert_id in decision.alerts}

    def is_unresolved(self, group, members):
        found = [label.step for label in map(self.label_of, members) if label and label.is_true]
        resolved = [
            each.looked for each in self.decisions if each.is_true is None and group in self.groups_of(each)
        ]
        return bool(found) and max(found) >= max(resolved, default=-1)

    def stored(self, test=lambda alert: True):
        return {alert_id for alert_id, alert in self.alerts.items() if alert.stored and test(alert)}


class History:
    def __init__(self, site, database, chance):
        self.site, self.database, self.chance = site, database, chance
        self.model, self.step, self.second = Model(), 0, 0
        self.second_of_port, self.port_of_id, self.pair_of_group = {}, {}, {}
        self.backup = self.screen = None
        self.may_remove = set()

    def play(self):
        steps = {
            self.ingest: 9,
            self.label: 8,
            self.resolve: 2,
            self.undo: 3,
            self.release: 3,
            self.mute: 1,
            self.unmute: 1,
            self.look: 2,
            self.decide_late: 3,
            self.prune_by_age: 1,
            self.prune_by_size: 2,
            self.train: 1,
            self.back_up_or_restore: 2,
        }
        for step in [self.ingest, *self.chance.choices(list(steps), list(steps.values()), k=STEPS)]:
            self.step, self.may_remove = self.step + 1, set()
            print(self.step, step.__name__, step())
            self.observe()
            self.compare_summaries()

    def ingest(self):
        lines = []
        for _ in range(self.chance.randint(1, 4)):
            sid, source = self.chance.choice(SIDS), self.chance.choice(SOURCES)
            count, gap = self.chance.choice([(1, 600), (4, 600), (9, 600), (20, 0.1)])
            for _ in range(count):
                self.second += gap
                self.second_of_port[port := len(self.second_of_port) + 1] = self.second
                text = line(self.second, sid, source, f"10.1.{sid}.{source[-1]}", port)
                lines.append(text.replace(":1] Rule", f":{1 + self.step // 15}] Rule"))
        self.site.append(lines)
        return self.site.json("ingest", self.site.log)

    def choose(self):
        """Arguments that choose some alerts, and the alerts."""
        if not (stored := sorted(self.model.stored())):
            return ["--sid", 9], set()
        one = self.model.alerts[self.chance.choice(stored)]
        ids = self.chance.sample(stored, min(len(stored), self.chance.randint(1, 6)))
        return self.chance.choice(
            [
                (ids, set(ids)),
                (["--group", one.group], self.model.stored(lambda alert: alert.group == one.group)),
                (["--sid", one.sid], self.model.stored(lambda alert: alert.sid == one.sid)),
                (["--verdict", one.verdict], self.model.stored(lambda alert: alert.verdict == one.verdict)),
            ]
        )

    def label(self):
        arguments, chosen = self.choose()
        is_true = self.chance.random() < 0.2
        true = set(filter(self.model.is_true, chosen))
        is_asked = isinstance(arguments[0], int) or (arguments[0] == "--group" and true == chosen)
        covered = chosen if is_true or is_asked else chosen - true
        command = ("label", *arguments, "--as", "tp" if is_true else "fp", "--yes")
        if not covered:
            return self.site.fails(*command)
        done = self.site.json(*command)
        assert (done["alerts"], done["spared"]) == (len(covered), len(chosen - covered))
        self.model.decisions.append(Decision(done["action_id"], self.step, self.step, covered, is_true))
        return command

    def resolve(self):
        sid = self.chance.choice(SIDS)
        if chosen := self.model.stored(lambda alert: alert.sid == sid):
            done = self.site.json("resolve", "--sid", sid, "--yes")
            self.model.decisions.append(Decision(done["action_id"], self.step, self.step, chosen, None))
        return sid

    def look(self):
        """Draw a screen, on which a decision is taken later."""
        sid = self.chance.choice(SIDS)
        target = targets.by_filter(self.database, Filter(signature=(str(sid),)))
        self.screen = target, self.model.stored(lambda alert: alert.sid == sid), self.step
        return sid

    def decide_late(self):
        if self.screen is None:
            return None
        target, chosen, looked = self.screen
        is_true = self.chance.choice([None, False, False])
        covered = {
            key for key in chosen & self.model.stored() if is_true is None or not self.model.is_true(key)
        }
        try:
            if is_true is None:
                done = labelling.resolve(self.database, target, Author("analyst"))
            else:
                done, _ = labelling.label(self.database, target.labelled(is_true=False), Author("analyst"))
        except UserError as error:
            return str(error) if not covered else pytest.fail(str(error))
        self.model.decisions.append(Decision(done.action_id, self.step, looked, covered, is_true))
        return looked, is_true

    def undo(self):
        if not self.model.decisions:
            return None
        undone = self.model.decisions.pop(self.chance.randrange(len(self.model.decisions)))
        return self.site.json("undo", undone.action_id)

    def release(self):
        chosen = self.model.stored(lambda alert: alert.verdict == "suppress" and alert.released is None)
        if ids := self.chance.sample(sorted(chosen), min(len(chosen), 5)):
            assert self.site.json("release", *ids)["released"] == len(ids)
        return ids

    def mute(self):
        done = self.site.json("mute", "--sid", self.chance.choice(SIDS), "--reason", "ours", "--yes")
        self.model.mutes.append(done["id"])
        return done

    def unmute(self):
        return self.model.mutes and self.site.run("unmute", self.model.mutes.pop(), "--release")

    def prune_by_age(self):
        # Between two alerts' times, since the present moves on while the command starts.
        limit = int(self.second * self.chance.random()) // 600 * 600 + 300
        age = (times.now() - times.from_datetime(START)) // times.SECOND - limit
        old = self.model.stored(lambda alert: self.second_of_port[alert.port] < limit + 60)
        self.may_remove = {
            key for key in old if self.model.alerts[key].released is None or not self.model.is_open(key)
        }
        return self.site.run("prune", "--keep", f"{age}s", "--yes")

    def prune_by_size(self):
        self.may_remove = {key for key in self.model.stored() if not self.model.is_open(key)}
        return self.site.run("prune", "--max-size-mb", 1, "--yes")

    def train(self):
        with self.database.read() as connection:
            sample = examples.load_examples(connection)
        assert [self.model.is_true(key) for key in sample["id"]] == sample["is_true"].to_list()
        if sample.height:
            kinds = {(self.model.alerts[key].group, self.model.is_true(key)) for key in self.model.stored()}
            assert set(sample["group_id", "is_true"].rows()) == {
                kind for kind in kinds if kind[1] is not None
            }
        return self.site.run("train", "--miss-budget", 0.2)

    def back_up_or_restore(self):
        if "://" in self.site.location:
            return None
        path = self.site.folder / "backup.db"
        if self.backup is None or self.chance.random() < 0.2:
            self.backup = copy.deepcopy(self.model)
            return self.site.run("backup", path, "--force")
        self.database.close()
        self.model, self.screen = copy.deepcopy(self.backup), None
        if self.chance.random() < 0.7:
            self.site.log.write_text("")
        if self.chance.random() < 0.3:
            (self.site.folder / "alerts.db").write_bytes(b"ruined")
            # The ids to leave out are estimated from the time that has passed, which here is none.
            self.backup = None
        return self.site.run("restore", path, "--yes")

    def observe(self):
        """Take in the verdicts and releases, and check the labels and what has gone."""
        model, rows = self.model, self.site.sql(ALERTS)
        for key, group, sid, port, verdict, reason, released, label in rows:
            assert self.port_of_id.setdefault(key, port) == port, "an id went to another alert"
            assert self.pair_of_group.setdefault(group, sid) == sid, "an id went to another group"
            alert = model.alerts.setdefault(key, Alert(group, sid, port, verdict, reason))
            assert (alert.verdict, alert.stored) == (verdict, True)
            assert released or alert.released is None
            if released and alert.released is None:
                alert.released = self.step
            assert label == {True: "true-positive", False: "false-positive", None: None}[model.is_true(key)]
        taught = {model.alerts[key].group for key in model.stored() if model.is_true(key) is False}
        assert taught == {row[1] for row in rows if row[-1] == "false-positive"}, "training has lost a group"
        for key in model.stored() - {row[0] for row in rows}:
            assert key in self.may_remove, f"alert {key} has gone"
            assert not model.is_true(key), f"the true positive {key} has gone"
            model.alerts[key].stored = False
        called_false = {
            group for each in model.decisions if each.is_true is False for group in model.groups_of(each)
        }
        for key in model.stored(lambda alert: alert.verdict == "suppress" and alert.released is None):
            assert not model.is_true(key), f"the true positive {key} is hidden"
            assert model.alerts[key].reason != "label" or model.alerts[key].group in called_false

    def compare_summaries(self):
        model, members = self.model, defaultdict(list)
        for key, alert in model.alerts.items():
            members[alert.group].append(key)
        rows = self.site.sql("""
            SELECT id, alert_count, suppressed_count, removed_count, open_count, open_released,
                coalesce(true_count, 0), coalesce(false_count, 0), coalesce(unresolved, false)
            FROM alert_groups LEFT JOIN group_labels ON group_id = id""")
        assert {row[0] for row in rows} >= {model.alerts[key].group for key in model.stored()}
        for group, *found in rows:
            alerts = {key: model.alerts[key] for key in members[group]}
            labels = Counter(map(model.is_true, alerts))
            assert found == [
                len(alerts),
                sum(alert.verdict == "suppress" for alert in alerts.values()),
                sum(not alert.stored for alert in alerts.values()),
                sum(map(model.is_open, alerts)),
                sum(model.is_open(key) and alert.released is not None for key, alert in alerts.items()),
                labels[True],
                labels[False],
                model.is_unresolved(group, alerts),
            ], group
        by_verdict = self.site.sql("SELECT verdict, sum(alerts) FROM report_verdicts GROUP BY 1")
        assert dict(by_verdict) == Counter(alert.verdict for alert in model.alerts.values())
        by_signature = self.site.sql("SELECT sid, alerts FROM report_signatures")
        assert dict(by_signature) == Counter(alert.sid for alert in model.alerts.values())
        with self.database.read() as connection:
            assert totals.alerts_kept(connection) == len(model.stored())
        waiting = {model.alerts[key].group for key in model.alerts if model.is_open(key)}
        assert {group["group_id"] for group in self.site.json("queue")} == waiting


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_nothing_is_closed_lost_or_miscounted_by_accident(site, monkeypatch, seed):
    # Scaled down, so that memory, models, thinning and the size limit all come into play.
    site.configure('audit_share = 0.05\nmemory_min_alerts = 3\nincident_lasts = "10m"')
    for module, name, value in (
        (retention, "MB", 1),
        (retention, "IDS_AT_A_TIME", 64),
        (examples, "FIRST_KEPT", 2),
        (examples, "MOST_THINNED", 3),
        (calibration, "MIN_TRUE_GROUPS", 1),
        (calibration, "MIN_FALSE_ALERTS", 1),
        (calibration, "HIGHEST_THRESHOLD", 0.9),
    ):
        monkeypatch.setattr(module, name, value)
    with Database.open(site.location) as database:
        History(site, database, random.Random(seed * 2 + ("://" in site.location))).play()

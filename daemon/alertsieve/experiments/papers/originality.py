"""Attack originality by family, and its worth on attack types that training never saw."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

from alertsieve.errors import UserError
from alertsieve.experiments.data import public_tables
from alertsieve.experiments.data.labelled import MIN_ROWS, NORMAL, Labelled, encoded
from alertsieve.experiments.data.tables import read_tables
from alertsieve.experiments.options import Options
from alertsieve.experiments.papers import published
from alertsieve.experiments.plots import scatter_plot
from alertsieve.experiments.report import Report, Table, percentages
from alertsieve.learn.arrays import Array
from alertsieve.learn.originality import MAX_ROWS, VOTERS, OriginalityDetector
from alertsieve.learn.sampling.thinning import thin

TEST_SHARE = 0.2
PAPER_VOTE, FULL_VOTE = "vote of 3", "vote of 4"


class Judgement:
    """What the detector and the baselines, taught the `known` attacks, make of the `judged` ones."""

    def __init__(self, known: Labelled, judged: Labelled, seed: int) -> None:
        self.types = judged.types
        X, judged_X = encoded(known, judged)
        detector = OriginalityDetector(seed=seed).fit(X, known.types)
        odd = ~detector.votes(judged_X)
        self.flags = dict(zip(VOTERS, odd.T, strict=True))
        self.flags |= {PAPER_VOTE: odd[:, :3].any(axis=1), FULL_VOTE: odd.any(axis=1)}

        scaled = detector.scaler_.transform(judged_X)
        self.plane = scaled @ detector.axes_
        # The baselines learn from the detector's own sample, less the duplicates that break LOF's densities.
        sample = detector.scaler_.transform(thin(X, known.types, np.ones(len(X)), MAX_ROWS, seed)[0])
        distinct = np.unique(sample, axis=0)
        if len(distinct) < 2:
            raise UserError("the known attacks are all the same row, which leaves nothing to compare")
        lof = LocalOutlierFactor(min(20, len(distinct) - 1), novelty=True).fit(distinct)
        forest = IsolationForest(random_state=seed).fit(sample)
        self.oddness = {
            "LOF": -lof.decision_function(scaled),
            "isolation forest": -forest.decision_function(scaled),
        }

    def flagged_by_type(self, family: str) -> list[dict[str, Any]]:
        flags = self.flags | {name: oddness > 0 for name, oddness in self.oddness.items()}
        groups = {name: self.types == name for name in np.unique(self.types).tolist()}
        return [
            {"type": name, "rows": int(rows.sum())}
            | {method: 100 * float(flagged[rows].mean()) for method, flagged in flags.items()}
            | {"paper": published.ORIGINALITY.get(name)}
            for name, rows in (groups | {family: np.full(len(self.types), True)}).items()
        ]

    def against_baselines(self, unseen: Array) -> list[dict[str, Any]]:
        """Compare each vote with the baselines, which flag their oddest rows, exactly as many as it does."""
        results = []
        for vote in (PAPER_VOTE, FULL_VOTE):
            flags, count = {"vote": self.flags[vote]}, int(self.flags[vote].sum())
            for name, score in self.oddness.items():
                flags[name] = (-score).argsort(kind="stable").argsort() < count
            result = {"vote": vote, "rows": len(unseen), "unseen": int(unseen.sum()), "flagged": count}
            for name, flagged in flags.items():
                measures = percentages(unseen, flagged, "precision", "recall")
                result |= {f"{name} {measure}": value for measure, value in measures.items()}
            results.append(result)
        return results


def run(options: Options) -> Report:
    table, test = read_tables(options)
    attack_types = np.setdiff1d(np.union1d(table.types, (test or table).types), [NORMAL])
    families: dict[str, Any] = {"attacks": attack_types}
    segments: dict[int, bool] = {}
    if public_tables.is_nsl_kdd(table.features.columns):
        families = public_tables.NSL_KDD_FAMILIES
        segments = published.ORIGINALITY_SEGMENTS if len(table) == public_tables.NSL_KDD_TRAINING_ROWS else {}
    held_out = table.test_rows(TEST_SHARE, options.seed)
    held_out[[segment + 1 for segment in segments]] = True

    report, planes = Report(), {}
    examples, unseen, left_out = [], [], []
    for family, types in families.items():
        options.progress(f"family: {family}")
        member = np.isin(table.types, types)
        if member.sum() < MIN_ROWS or not (member & held_out).any():
            report.notes.append(f"Left out {family}: {member.sum()} rows are too few.")
            continue
        report.notes.append(f"{family}: {table[member].summary()}")
        judged = Judgement(table[member & ~held_out], table[member & held_out], options.seed)
        title = f"{family}: percent of held-out rows called original"
        report.tables[family.lower()] = Table(title, judged.flagged_by_type(family), decimals=1)
        original = judged.flags[FULL_VOTE]
        planes[family] = {"known": judged.plane[~original], "original": judged.plane[original]}
        examples += _examples(judged, np.flatnonzero(member & held_out), segments)
        left_out += _each_type_left_out(table[member], held_out[member], options.seed)
        if test is not None and (later := np.isin(test.types, types)).any():
            judged = Judgement(table[member], test[later], options.seed)
            results = judged.against_baselines(~np.isin(judged.types, table.types))
            unseen += [{"family": family} | result for result in results]
            title = f"{family}: percent of test rows called original"
            by_type = judged.flagged_by_type(family)
            report.tables[f"{family.lower()}-test"] = Table(title, by_type, decimals=1, printed=False)
    if not planes:
        raise UserError(
            f"the experiment needs {MIN_ROWS} attacks, several of one type; the data has {table.summary()}"
        )
    for name, title, rows in (
        ("examples", "The paper's example segments, held out of training: is each original?", examples),
        ("left-out", "Each type in turn left out of training; percent, at the vote's flag rate", left_out),
        ("unseen", "Types that only the test data has; percent, at the vote's flag rate", unseen),
    ):
        if rows:
            report.tables[name] = Table(title, rows, decimals=1)
    report.plots["planes"] = partial(scatter_plot, planes)
    return report


def _examples(judged: Judgement, rows: Array, segments: dict[int, bool]) -> list[dict[str, Any]]:
    return [
        {"segment": segment, "type": str(judged.types[place])}
        | {method: bool(flagged[place]) for method, flagged in judged.flags.items()}
        | {"paper": original}
        for segment, original in segments.items()
        for place in np.flatnonzero(rows == segment + 1)
    ]


def _each_type_left_out(attacks: Labelled, held_out: Array, seed: int) -> list[dict[str, Any]]:
    results = []
    for name in attacks[held_out].type_order():
        known = attacks[~held_out & (attacks.types != name)]
        if len(known) >= MIN_ROWS:
            judged = Judgement(known, attacks[held_out], seed)
            results.append({"left out": name} | judged.against_baselines(judged.types == name)[-1])
    return results

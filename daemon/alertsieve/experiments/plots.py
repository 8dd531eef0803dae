"""The experiments' figures."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from math import ceil
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from sklearn.manifold import TSNE
from sklearn.metrics import average_precision_score, precision_recall_curve

from alertsieve.learn.arrays import Array
from alertsieve.learn.iur import HIGH, LOW
from alertsieve.learn.models.anfis.network import initial_premises, memberships
from alertsieve.learn.scaling import LogScaler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# matplotlib is an extra, which a sensor host does not need.
CAN_PLOT = find_spec("matplotlib") is not None
Plot: TypeAlias = "Figure"


def _figure(width: float, height: float) -> Plot:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _panels(titles: Sequence[str], columns: int) -> tuple[Plot, list[Any]]:
    columns = min(columns, len(titles))
    rows = ceil(len(titles) / columns)
    figure = _figure(4.2 * columns + 1, 3.4 * rows + 0.6)
    return figure, [
        figure.add_subplot(rows, columns, n, title=_plain(title)) for n, title in enumerate(titles, 1)
    ]


def _plain(text: str) -> str:
    """Escape dollar signs, between which Matplotlib would read mathematics."""
    return text.replace("$", r"\$")


def membership_plot(premises: Array, names: Sequence[str]) -> Plot:
    figure, panels = _panels(names, 4)
    figure.suptitle("Membership functions on the IUR scale, before training (dotted) and after")
    inputs = np.tile(np.linspace(LOW, HIGH, 200), (len(names), 1))
    before, after = memberships(initial_premises(len(names)), inputs), memberships(premises, inputs)
    for place, panel in enumerate(panels):
        for side, label in enumerate(("low", "high")):
            panel.plot(inputs[0], before[place, side], f"C{side}:")
            panel.plot(inputs[0], after[place, side], f"C{side}-", label=label)
    panels[0].legend()
    return figure


def precision_recall_plot(truth: Array, scores: Mapping[str, Mapping[str, Array]]) -> Plot:
    """A panel for each key of `scores`, with a curve for each key within it."""
    figure, panels = _panels(list(scores), 3)
    for panel, curves in zip(panels, scores.values(), strict=True):
        for name, score in curves.items():
            precision, recall, _ = precision_recall_curve(truth, score)
            panel.plot(recall, precision, label=f"{name} ({average_precision_score(truth, score):.3f})")
        panel.set(xlabel="recall", ylabel="precision")
        panel.legend(title="area", loc="lower left")
    return figure


def scatter_plot(points: Mapping[str, Mapping[str, Array]]) -> Plot:
    """A panel for each key of `points`, with a colour for each key within it."""
    figure, panels = _panels(list(points), 2)
    for panel, groups in zip(panels, points.values(), strict=True):
        for name, rows in groups.items():
            panel.scatter(*rows.T, s=7, alpha=0.6, label=_plain(name))
        panel.set(xticks=[], yticks=[])
        panel.legend(fontsize="small")
    return figure


def embed(groups: Mapping[str, Array], seed: int, each: int) -> dict[str, Array]:
    """Up to `each` rows of every group, on one t-SNE plane."""
    random = np.random.default_rng(seed)
    samples = [random.permutation(rows)[:each] for rows in groups.values()]
    rows = LogScaler().fit_transform(np.vstack(samples))
    tsne = TSNE(perplexity=min(30, len(rows) / 3), init="random", max_iter=500, random_state=seed)
    ends = np.cumsum([len(sample) for sample in samples])
    return dict(zip(groups, np.split(tsne.fit_transform(rows), ends[:-1]), strict=True))


def bar_plot(measure: str, values: Mapping[str, float]) -> Plot:
    figure = _figure(7, 0.3 * len(values) + 1.2)
    panel = figure.add_subplot(xlabel=measure)
    panel.bar_label(panel.barh(list(values), np.nan_to_num(list(values.values()))), fmt="%.3f", padding=3)
    panel.invert_yaxis()
    panel.margins(x=0.12)
    return figure

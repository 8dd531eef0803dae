from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alertsieve.features.catalogue import CONTEXT
from alertsieve.features.context import LEAP_MS, PATIENCE, WITNESSES, Context, SensorClock
from alertsieve.features.levels import from_level, pack, to_levels, unpack
from alertsieve.features.tally import Tally
from alertsieve.pipeline.pipeline import as_parsed

quick = settings(max_examples=60, deadline=None, derandomize=True)
steps = st.lists(
    st.tuples(st.integers(0, 7), st.sampled_from([0, 1, 40, 99, 100, 250]), st.booleans()),
    min_size=1,
    max_size=60,
)


def counted(rows, cuts, capacity):
    keys, gaps, marks = (np.array(column) for column in zip(*rows, strict=True))
    tally = Tally((100, 100), capacity)
    edges = sorted({0, len(rows), *(cut % len(rows) for cut in cuts)})
    parts = [tally.add(keys[a:b], np.cumsum(gaps)[a:b], (None, marks[a:b])) for a, b in pairwise(edges)]
    assert len(tally.keys) <= 2 * capacity
    return np.hstack([np.vstack([part.total, part.age_ms, part.gap_ms, part.counts]) for part in parts])


@quick
@given(steps)
def test_a_tally_agrees_with_counting_by_hand(rows):
    found = counted(rows, [], capacity=100)
    clock = np.cumsum([gap for _, gap, _ in rows])
    for place, (key, _, _) in enumerate(rows):
        now = clock[place]
        earlier = [(clock[at], mark) for at, (other, _, mark) in enumerate(rows[: place + 1]) if other == key]
        weights = [{0: 1, 1: 1 - now % 100 / 100}.get(now // 100 - time // 100, 0) for time, _ in earlier]
        marked = sum(weight for weight, (_, mark) in zip(weights, earlier, strict=True) if mark)
        expected = [len(earlier), now - earlier[0][0], sum(weights), marked]
        assert found[[0, 1, 3, 4], place] == pytest.approx(expected, rel=1e-5)


@quick
@given(steps, st.lists(st.integers(0, 60)), st.integers(1, 4))
def test_forgetting_does_not_depend_on_where_batches_are_cut(rows, cuts, capacity):
    assert (counted(rows, cuts, capacity) == counted(rows, [], capacity)).all()


def random_alerts(count):
    chance = np.random.default_rng(0)
    times = np.cumsum(chance.exponential(3e6, count)).astype(np.int64) + chance.choice(
        [0, -(10**7), 10**13], count, p=[0.97, 0.02, 0.01]
    )
    ends = {
        name: [f"10.0.0.{host}" for host in chance.zipf(1.5, count) % 200] for name in ("src_ip", "dst_ip")
    }
    return as_parsed(
        pl.DataFrame(
            {"time": times + 10**15, "signature_key": chance.integers(0, 9, count).astype(str), **ends}
        )
    ).alerts


@pytest.mark.parametrize("size", [7, 333])
def test_features_survive_any_batch_size_and_a_restart_after_each_batch(size):
    alerts, context, parts = random_alerts(700), Context(), []
    for batch in alerts.iter_slices(size):
        parts.append(context.advance(batch).levels)
        context = Context.load(context.dump())
    assert (np.vstack(parts) == Context().advance(alerts).levels).all()


def test_a_scan_shows_in_its_sources_fan_out():
    targets = [f"10.1.0.{host}" for host in range(100)]
    scan = pl.DataFrame(
        {"time": range(10**15, 10**15 + 100), "signature_key": "1:1", "src_ip": "10.9.9.9", "dst_ip": targets}
    )
    last = dict(
        zip(
            [feature.caption for feature in CONTEXT],
            Context().advance(as_parsed(scan).alerts).levels[-1].tolist(),
            strict=True,
        )
    )
    assert 90 <= from_level(last["source peers in an hour"]) <= 100
    assert from_level(last["destination peers in an hour"]) == from_level(last["group alerts so far"]) == 1


def test_late_and_wildly_future_times_leave_the_clock_alone():
    readings = SensorClock().advance(np.array([1000, 2000, 3000, 5, 10**12, 10**12, 4000]))
    assert readings.tolist() == [1000, 2000, 3000, 3000, 3000, 3000, 4000]


def test_the_clock_follows_a_real_gap_and_recovers_from_a_wrong_one():
    clock = SensorClock()
    clock.advance(np.zeros(50, np.int64))
    assert clock.advance(np.full(WITNESSES, 9 * LEAP_MS))[-1] == 9 * LEAP_MS
    assert clock.advance(np.full(PATIENCE, 77))[-2:].tolist() == [9 * LEAP_MS, 77]


def test_levels_keep_order_and_pack_whole():
    values = np.array([0, 1, 2, 10, 1000, 2**33], np.float32)
    levels = to_levels(values)
    assert levels[0] == 0
    assert (np.diff(levels.astype(int)) > 0).all()
    assert all(
        0.85 * value <= from_level(level) <= value
        for value, level in zip(values[:-1], levels[:-1].tolist(), strict=True)
    )
    table = np.zeros((2, len(CONTEXT)), np.uint8)
    table[0, 3] = 255
    assert (unpack(pack(table)) == table).all()

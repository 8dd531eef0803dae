"""One daemon stores millions of alerts from ever-new addresses: its memory, then its start on that database.

python -m benchmarks.soak [--alerts N] [--db FILE|URL]
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import click

from tests.support.running import PROGRAM, Daemon, until
from tests.support.site import START, Site

STEP = 100_000
MOST_MB = 400
# The last half of the run may peak this much above the part before it.
MOST_GROWTH = 1.1
READY_SECONDS = 3


def lines(first, count):
    """A hundred alerts a second, each from an address not seen before."""
    for second in range(first // 100, (first + count) // 100):
        stamp = f"{START + timedelta(days=1, seconds=second):%m/%d/%y-%H:%M:%S}"
        for number in range(second * 100, second * 100 + 100):
            sid = 1_000_001 + number * 7919 % 2000
            source = f"{11 + (number >> 24)}.{number & 255}.{number >> 8 & 255}.{number >> 16 & 255}"
            yield (
                f"{stamp}.{number % 100:02}0000  [**] [1:{sid}:1] Rule {sid} [**] [Priority: 2] "
                f"{{TCP}} {source}:{1024 + number % 60000} -> 10.20.0.{10 + number % 8}:80\n"
            )


def megabytes(daemon, field):
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) / 1024
    )


def wait_for(site, count):
    until(
        lambda: site.column("SELECT sum(alert_count) FROM source_progress")[0] >= count or time.sleep(0.2),
        600,
    )


def soak(site, alerts):
    """The resident memory after each step, and its peak."""
    before, samples = site.column("SELECT count(*) FROM alert_rows")[0], []
    with Daemon(site.arguments("run", site.log)) as daemon:
        for done in range(STEP, alerts + 1, STEP):
            site.append(lines(done - STEP, STEP))
            # One step is always waiting, so the daemon works flat out.
            wait_for(site, before + done - STEP)
            samples.append(megabytes(daemon, "VmRSS"))
            if done % (10 * STEP) == 0:
                click.echo(f"{done:>11,} alerts  {min(samples[-10:]):4.0f} to {max(samples[-10:]):4.0f} MB")
        wait_for(site, before + len(samples) * STEP)
        # Leaving kills it, so the next start also has to replay the alerts since the last snapshot.
        return samples, megabytes(daemon, "VmHWM")


def restart(site, first):
    """Seconds until the daemon is ready, and until it has stored a hundred waiting alerts."""
    before = site.column("SELECT sum(alert_count) FROM source_progress")[0]
    site.append(lines(first, 100))
    started = time.monotonic()
    with Daemon(site.arguments("run", site.log)) as daemon:
        ready = time.monotonic() - started
        wait_for(site, before + 100)
        stored = time.monotonic() - started
        daemon.stop()
    return ready, stored


def status_seconds(site):
    started = time.monotonic()
    subprocess.run([PROGRAM, *site.arguments("status")], stdout=subprocess.DEVNULL, check=False)
    return time.monotonic() - started


@click.command(help=__doc__)
@click.option("--alerts", type=click.IntRange(min=10 * STEP), default=10_000_000, show_default=True)
@click.option("--db", help="An empty database, which is left in place. By default, a scratch SQLite file.")
def main(alerts, db):
    with tempfile.TemporaryDirectory() as folder:
        site = Site(db or f"{folder}/alerts.db", Path(folder))
        site.learn()
        samples, peak = soak(site, alerts)
        starts = [restart(site, alerts + 100 * number) for number in range(3)]
        status = statistics.median(status_seconds(site) for _ in range(5))
    half = len(samples) // 2
    growth = max(samples[half:]) / max(samples[:half])
    click.echo(f"peak {peak:.0f} MB; the second half's highest sample is {growth:.2f} times the first half's")
    for cause, (ready, stored) in zip(("a kill", "a stop", "a stop"), starts, strict=True):
        click.echo(f"after {cause}: ready in {ready:.2f} s, storing in {stored:.2f} s")
    click.echo(f"status: {status:.2f} s")
    sys.exit(peak > MOST_MB or growth > MOST_GROWTH or max(ready for ready, _ in starts) > READY_SECONDS)


if __name__ == "__main__":
    main()

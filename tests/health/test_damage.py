"""A damaged model or snapshot is named, and stops nothing."""

import io
import zipfile

import pytest
from sqlalchemy import text

from alertsieve_db.database import Database
from tests.support.site import Site, line, next_day, steady


def change(site, table, damage):
    with Database.open(site.location) as database, database.write() as connection:
        data = bytes(connection.scalar(text(f"SELECT data FROM {table}")))
        connection.execute(text(f"UPDATE {table} SET data = :data"), {"data": damage(data)})


def flipped(place):
    return lambda data: data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :]


def with_members(edit):
    def damage(data):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
            for name, content in edit({name: old.read(name) for name in old.namelist()}).items():
                new.writestr(name, content)
        return out.getvalue()

    return damage


def assert_named(site, words):
    status = site.attempt("status")
    assert (status.exit_code, words in status.stdout) == (1, True)
    assert words in site.attempt("check").stdout


@pytest.mark.parametrize(
    "damage", [flipped(45), flipped(5000), lambda data: b""], ids=["head", "body", "empty"]
)
def test_a_damaged_model(sqlite_site, damage):
    site = sqlite_site
    site.learn()
    site.ingest(next_day()[:5])
    (scored,) = site.column("SELECT max(id) FROM alerts")
    change(site, "models", damage)
    assert_named(site, "model 1 is not in use: the stored model is damaged")
    assert "model" not in {reason for _, reason in site.ingest(next_day()[5:])}
    assert site.json("explain", scored)["contributions"] == []
    assert site.json("train")["outcome"] == "promoted"
    assert site.json("status")["status"] == "ok"
    assert "damaged" in site.fails("models", "activate", 1)


@pytest.mark.parametrize(
    "damage",
    [
        flipped(80),
        lambda data: b"",
        with_members(lambda found: {name: data for name, data in found.items() if name != "pair.keys.npy"}),
        with_members(lambda found: found | {"pair.buckets.npy": found["rule.buckets.npy"]}),
        with_members(lambda found: found | {"format.npy": found["format.npy"][:-8] + bytes([2] + [0] * 7)}),
    ],
    ids=["a byte", "empty", "a tally short", "another shape", "another format"],
)
def test_a_damaged_snapshot_is_rebuilt_as_it_was(site, tmp_path, damage):
    (folder := tmp_path / "sound").mkdir()
    sound = Site(str(folder / "alerts.db"), folder)
    for each in (site, sound):
        each.ingest(steady(100, every=1))
    change(site, "snapshots", damage)
    assert_named(site, "a context snapshot of sensor edge is damaged")
    for each in (site, sound):
        each.ingest([line(101)])
    assert site.column("SELECT context FROM alert_rows WHERE id = 101") == sound.column(
        "SELECT context FROM alert_rows WHERE id = 101"
    )
    assert site.json("status")["status"] == "ok"

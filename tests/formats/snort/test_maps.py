"""Signature text from map and rule files."""

import polars as pl
import pytest

from alertsieve.errors import UserError
from alertsieve.formats.snort import maps
from alertsieve.formats.snort.maps import Maps
from tests.support.parsing import SAMPLES


def facts(source, rule):
    return source.signature_facts(pl.Series([rule])).row(0)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("1:9200", ("TEST from the first map version", None, None)),
        ("3:9201", ("TEST from the second map version", "Probe", 2)),
        ("112:4", ("arp: TEST from the generator map", None, None)),
        ("1:9001", ('TEST shell prompt; "root"', "Shell opened", 1)),
        ("1:9202", ("TEST switched off", None, None)),
        ("2:9203", ("TEST over several lines", "Probe", 7)),
        ("1:1", (None, None, None)),
    ],
)
def test_signature_facts(rule, expected):
    assert facts(Maps(SAMPLES / "maps"), rule) == expected


def test_class_ids_count_from_one():
    texts = Maps(SAMPLES / "maps").class_texts(pl.Series([0, 1, 2, 3]))
    assert texts.to_list() == [None, "Probe", "Shell opened", None]


def test_changed_and_new_files_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "SECONDS_BETWEEN_CHECKS", 0)
    (tmp_path / "sid-msg.map").write_text("5 || first\n")
    source = Maps(tmp_path)
    assert facts(source, "1:5")[0] == "first"
    (tmp_path / "sid-msg.map").write_bytes(b"\xef\xbb\xbf5 || the second\r\n")
    assert facts(source, "1:5")[0] == "the second"
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "new.rules").write_text('alert ip any any -> any any (msg:"third"; sid:5;)\n')
    assert facts(source, "1:5")[0] == "third"


def test_the_standard_folders_are_the_default(monkeypatch, tmp_path):
    monkeypatch.setattr(maps, "STANDARD_FOLDERS", (tmp_path / "absent", SAMPLES / "maps"))
    assert facts(Maps(None), "1:9202")[0] == "TEST switched off"


def test_a_useless_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        Maps(tmp_path / "absent")
    with pytest.raises(UserError, match=r"has no \.map"):
        Maps(tmp_path)

import json
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from alertsieve.cli.commands.learning.experiment import experiment
from alertsieve.errors import UserError
from alertsieve.experiments.options import Options
from alertsieve.experiments.papers import anfis, emsm, mas, xmrf


def invoke(name, data, *arguments):
    arguments = [name, "--data", str(data), "--out", str(data.parent / "out"), *map(str, arguments)]
    result = CliRunner().invoke(experiment, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def tables(name, data, *arguments):
    found = json.loads(invoke(name, data, "--json", *arguments))["tables"]
    assert {path.stem for path in data.parent.glob("out/*.csv")} == set(found)
    assert list(data.parent.glob("out/*.png"))
    return found


def write_flows(path, sizes):
    """Each type lies well apart from the others."""
    code = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    noise = np.random.default_rng(len(sizes)).uniform(1, 2, (2, len(code)))
    columns = {"bytes": noise[0] * 10**code, "seconds": noise[1], "label": np.array(list(sizes))[code]}
    pl.DataFrame(columns).write_csv(path)
    return path


@pytest.fixture
def flows(tmp_path):
    return write_flows(tmp_path / "flows.csv", {"normal": 120, "dos": 30, "scan": 30})


@pytest.fixture
def log(tmp_path):
    """One signature, whose alerts are attacks when they go to port 23."""
    ports = [23 if n % 3 == 0 else 8080 for n in range(60)]
    lines = (
        f"01/02-03:04:{n:02}.000000  [**] [1:7:1] Probe [**] [Priority: 2] "
        f"{{TCP}} 192.0.2.1:{999 + n} -> 192.0.2.2:{port}\n"
        for n, port in enumerate(ports)
    )
    (tmp_path / "alerts.log").write_text("".join(lines))
    (tmp_path / "alerts.labels").write_text("".join("telnet\n" if port == 23 else "-\n" for port in ports))
    return tmp_path / "alerts.log"


def test_anfis_on_a_table(flows):
    found = tables("anfis", flows, "--accept", "dos")
    assert (
        min(
            row["ClaAR"] for row in found["measures"] if row["split"] == "random" and "ANFIS" in row["method"]
        )
        > 95
    )
    assert found["rules"][1]["rule"].startswith("IF bytes is low AND seconds is high THEN")


def test_anfis_on_a_log_sees_what_the_signature_cannot(log, monkeypatch):
    monkeypatch.setattr(anfis, "ANFIS", partial(anfis.ANFIS, epochs=1))
    monkeypatch.setattr(anfis, "ONLINE_BATCHES", 2)
    found = {row["method"]: row for row in tables("anfis", log)["by-type"] if row["split"] == "random"}
    assert (found["ANFIS"]["telnet"], found["lookup by sid"]["telnet"]) == (100, 0)


def test_labels_must_match_the_log(log):
    log.with_suffix(".labels").write_text("-\n")
    with pytest.raises(UserError, match="1 labels for 60 alerts"):
        invoke("anfis", log)


def test_mas_fills_table_5(flows):
    rows = tables("mas-oss", flows, "--folds", 2)["table-5"]
    assert len(rows) == 6 * 5 + 1
    assert min(row["bcr"] for row in rows if row["model"] != "isolation forest") > 90


def test_low_fpr_prints_a_table_beside_the_papers_figure(flows):
    printed = invoke("low-fpr", flows, "--folds", 2)
    assert "96.772" in printed
    assert pl.read_csv(flows.parent / "out" / "low-fpr.csv")["recall"][0] > 90


def test_emsm_on_requests(tmp_path):
    shapes = {"normal": ("name{}", 40), "sqli": ("{}' or 1=1--", 20), "xss": ("<script>alert({})", 10)}
    rows = [(shape.format("7" * n), label) for label, (shape, count) in shapes.items() for n in range(count)]
    pl.DataFrame(rows, ["payload", "label"], orient="row").write_csv(tmp_path / "requests.csv")
    found = tables("emsm", tmp_path / "requests.csv")
    assert [row["errors"] for row in found["binary"] if row["model"] == "EmSM"] == [0]
    assert [row["xss"] for row in found["f1"] if row["model"] == "EmSM"] == [1]


def test_leaving_out_attacks_of_a_public_table_is_noted(flows):
    unsw = dict.fromkeys(("sttl", "dttl", "ct_state_ttl", "is_sm_ips_ports"), 1)
    pl.read_csv(flows).with_columns(**unsw).write_csv(flows)
    summary, note = mas.read_imbalanced(Options(flows))[1]
    assert summary == "150 rows: normal 120, dos 30."
    assert "only its DoS attacks" in note
    assert mas.read_imbalanced(Options(flows, accept=("scan",)))[1] == ["150 rows: normal 120, scan 30."]


def test_leaving_out_odd_requests_is_noted(tmp_path):
    labels = ["normal", "sqli", "anomalous"] * 15
    queries = [f"{label}={'7' * n}" for n, label in enumerate(labels)]
    table = pl.DataFrame({"method": "GET", "path": "/", "query": queries, "label": labels})
    table.write_csv(tmp_path / "requests.csv")
    notes = emsm.run(Options(tmp_path / "requests.csv")).notes
    assert "anomalous rows are left out" in notes[0]
    assert notes[1] == "Training: 24 rows: normal 12, sqli 12."


def test_originality_finds_a_type_that_only_the_test_has(flows):
    later = write_flows(flows.with_name("later.csv"), {"normal": 5, "dos": 20, "scan": 20, "worm": 20})
    vote = tables("originality", flows, "--test", later)["unseen"][-1]
    assert (vote["unseen"], vote["vote recall"]) == (20, 100)


def test_xm_rf_compares_four_methods(flows, monkeypatch):
    monkeypatch.setattr(xmrf, "SEEDS", 1)
    found = tables("xm-rf", flows)
    assert [row["seed 0"] for row in found["clusters"]] == [row["true K"] for row in found["clusters"]]
    assert [row["accuracy"] > 90 for row in found["comparison"]] == [True] * 4


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("mas-oss", ["--normal", "clean"], "no row has that label; some are dos, normal, scan"),
        ("mas-oss", ["--label", "seconds"], "needs 10 normal rows"),
        ("mas-oss", ["--folds", 100], "--folds 100 is more than"),
        ("xm-rf", ["--drop", "colour"], "no column 'colour'"),
        ("anfis", ["--categorical", "bytes"], "text in bytes"),
    ],
)
def test_mistakes_are_named(flows, name, arguments, message):
    with pytest.raises(UserError, match=message):
        invoke(name, flows, *arguments)


def test_an_output_folder_that_cannot_be_made(flows):
    (flows.parent / "out").write_text("")
    with pytest.raises(UserError, match="cannot use"):
        invoke("xm-rf", flows)


def test_without_matplotlib_the_tables_are_still_given(flows):
    code = "import sys; sys.modules['matplotlib'] = None; from alertsieve.cli.main import main; main()"
    arguments = ["experiment", "originality", "--data", flows, "--out", flows.parent / "out"]
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert "install the extra `plots`" in printed
    assert {path.suffix for path in flows.parent.glob("out/*")} == {".csv"}

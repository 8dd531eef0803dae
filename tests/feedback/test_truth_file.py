import pytest

from alertsieve.errors import UserError
from alertsieve.experiments.data.tables import read_log
from alertsieve.experiments.options import Options
from alertsieve.formats.base import ReadOptions
from alertsieve.replay import truth
from alertsieve.tail.reader import Watch
from tests.support.site import steady

FALSE = ["-", "normal", "Normal.", "fp", "FALSE", "0", "no", "benign", "False Positive", "false_positive"]


def write(folder, labels, alerts):
    (folder / "log").write_text("".join(steady(alerts)))
    (folder / "truth").write_text("\r\n".join(labels), encoding="utf-8-sig")


def for_replay(folder):
    return truth.from_log([Watch(str(folder / "log"), "edge", ReadOptions())], folder / "truth")


def for_experiment(folder):
    return read_log(folder / "truth", Options(data=folder / "log"))


def test_replay_and_experiments_read_the_same_truth(tmp_path):
    write(tmp_path, [*FALSE, "", " port-scan ", "tp", "", ""], len(FALSE) + 2)
    expected = [False] * len(FALSE) + [True, True]
    assert for_replay(tmp_path)["is_true"].to_list() == expected
    assert for_replay(tmp_path)["attack_type"].drop_nulls().to_list() == ["port-scan"]
    assert for_experiment(tmp_path).is_attack.tolist() == expected


@pytest.mark.parametrize("read", [for_replay, for_experiment])
@pytest.mark.parametrize(
    ("labels", "complaint"),
    [(["-", "", "dos"], "2 labels for 3 alerts.*line 2 is blank"), (["-"] * 4, "4 labels")],
)
def test_a_label_too_few_or_too_many_is_refused(tmp_path, read, labels, complaint):
    write(tmp_path, labels, 3)
    with pytest.raises(UserError, match=complaint):
        read(tmp_path)

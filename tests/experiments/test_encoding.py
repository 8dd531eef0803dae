import polars as pl

from alertsieve.experiments.encoding import AttributeEncoder, attribute_kind


def test_numbers_stay_categories_go_one_hot_and_signatures_go():
    table = pl.DataFrame(
        {"size": [1.0, 3.0, 3.0, 9.0] * 5, "proto": ["tcp", "udp"] * 10, "hash": [f"h{n}" for n in range(20)]}
    )
    encoder = AttributeEncoder().fit(table)
    later = pl.DataFrame({"size": [7.0, None], "proto": ["udp", "gre"], "hash": ["h1", "new"]})
    assert [attribute_kind(column).value for column in table] == ["numerical", "categorical", "signature"]
    assert encoder.transform(later).tolist() == [[7, 0, 1, 0], [3, 0, 0, 1]]

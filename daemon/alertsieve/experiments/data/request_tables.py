"""Tables of HTTP requests as numbers: the live request features, and TF-IDF."""

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from alertsieve.features.requests import request_features, request_parts
from alertsieve.learn.arrays import Array

REQUEST_COLUMNS = ("request", "url", "path", "query", "payload", "body", "method")
TFIDF_TERMS = 64


def requests_of(table: pl.DataFrame) -> pl.Series | None:
    """Each row's request as an alert would carry it, or None if the table holds no requests."""
    if not set(REQUEST_COLUMNS[:-1]) & set(table.columns):
        return None

    def first(*names: str) -> pl.Expr:
        return next((pl.col(name) for name in names if name in table.columns), pl.lit(""))

    target, query, body = first("request", "url", "path"), first("query", "payload"), first("body")
    # CSIC 2012 keeps a POST's body in its `query` column.
    posted = (first("method").str.to_uppercase() == "POST") & (body == "")
    rest = (
        pl.when(posted)
        .then("\n" + query)
        .otherwise(pl.when(query != "").then("?" + query).otherwise(query) + "\n" + body)
    )
    return table.select((target + rest).str.strip_suffix("\n")).to_series()


def encode_requests(training: pl.Series, test: pl.Series) -> tuple[Array, Array]:
    """Return both as numbers. TF-IDF's terms, words and single marks, come from `training` alone."""
    texts, test_texts = (request_parts(requests)["text"] for requests in (training, test))
    # The spaces that join a request's parts are terms too, so the vocabulary is never empty.
    tfidf = TfidfVectorizer(token_pattern=r"[a-z_]+|[^a-z_0-9]", max_features=TFIDF_TERMS, dtype=np.float32)
    return (
        np.hstack([request_features(training), tfidf.fit_transform(texts).toarray()]),
        np.hstack([request_features(test), tfidf.transform(test_texts).toarray()]),
    )

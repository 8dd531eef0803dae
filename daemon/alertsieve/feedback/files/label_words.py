"""The words in which files say that an alert is a true or a false positive."""

import polars as pl

# Letter case and these characters make no difference.
DECORATION = r"[\s_'\"#-]"
MEANINGS = {
    **dict.fromkeys(("truepositive", "tp", "true", "1", "1.0", "yes"), True),
    **dict.fromkeys(("falsepositive", "fp", "false", "0", "0.0", "no", "normal", "norm", "benign"), False),
}


def word_of(text: pl.Expr) -> pl.Expr:
    # KDD Cup 99 ends each label with a full stop.
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all(DECORATION, "").str.strip_suffix(".")


def meaning_of(word: pl.Expr) -> pl.Expr:
    """Return whether a word means a true positive, or null if it says neither."""
    return word.replace_strict(MEANINGS, default=None, return_dtype=pl.Boolean)

"""The figures that the papers print, to be shown beside ours. docs/papers.md cites each paper."""

# Table I, and the false-positive column of Table II.
ANFIS = {"TrainErR": 0.0631, "TestErR": 0.0576, "ClaE": 18, "ClaAR": 99.59, "FPRR": 99.60, "AACT_us": 30.0}

# Table 5: recall and FPR in percent, for logistic, knn, tree, lightgbm and xgboost.
MAS = {
    "none": ((7.704, 0.300), (71.313, 0.435), (94.180, 0.584), (95.818, 0.176), (95.940, 0.178)),
    "smote": ((73.955, 13.551), (79.384, 10.084), (95.158, 0.724), (96.674, 0.308), (96.625, 0.251)),
    "adasyn": ((96.209, 60.965), (83.639, 17.846), (95.500, 1.011), (97.188, 0.441), (96.870, 0.338)),
    "svm-smote": ((75.079, 15.332), (77.867, 9.449), (95.133, 0.908), (96.698, 0.376), (96.723, 0.322)),
    "mas-ncr": ((58.547, 7.124), (78.234, 7.719), (96.014, 1.065), (96.992, 0.319), (96.698, 0.257)),
    "mas-oss": ((58.596, 7.081), (76.889, 5.535), (95.525, 0.897), (96.552, 0.276), (96.772, 0.232)),
}

# Table 6, CSIC 2012: accuracy, FPR, G-mean and F1 of XGBoost.
EMSM = {
    "none": (0.9994, 0.0024, 0.9987, 0.9996),
    "rus": (0.9991, 0.0006, 0.9992, 0.9995),
    "enn": (0.9992, 0.0036, 0.9981, 0.9995),
    "tomek": (0.9990, 0.0054, 0.9972, 0.9994),
    "ros": (0.9999, 0.0, 0.9999, 0.9999),
    "smote": (0.9999, 0.0, 0.9999, 0.9999),
    "b-smote": (0.9997, 0.0, 0.9998, 0.9998),
    "adasyn": (0.9997, 0.0, 0.9998, 0.9998),
    "smote-enn": (0.9997, 0.0, 0.9998, 0.9998),
    "smote-tomek": (0.9999, 0.0, 0.9999, 0.9999),
}

# The percentage of a type that the vote calls original, as the paper's text rounds it.
ORIGINALITY = {"back": 99.0, "pod": 50.0, "teardrop": 50.0, "Probe": 5.0}
# Its examples from KDDTrain+, and whether each is original. Segment N is the row numbered N + 1 from zero.
ORIGINALITY_SEGMENTS = {81_557: True, 41_594: True, 125_694: False}

# Tables 8 and 9, ISCX 2012 test data: accuracy, precision ("detection rate") and false alarms, in percent.
XM_RF = {
    "XM-RF": (99.96, 99.99, 0.02),
    "RF": (99.91, 99.94, 0.11),
    "XM-NB": (88.27, 85.07, 33.76),
    "XM-1R": (93.68, 95.20, 9.26),
}


def columns(measures: tuple[str, ...], figures: tuple[float, ...]) -> dict[str, float]:
    """Return a paper's figures, which are for the first of `measures`, as columns of a table."""
    return {f"paper_{measure}": figure for measure, figure in zip(measures, figures, strict=False)}

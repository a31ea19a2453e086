"""Blood lipids from NHANES."""

from importlib import resources

import pandas as pd


def load_lipids() -> pd.DataFrame:
    """Cholesterol and 19 covariates of 4,074 US adults.

    Returns
    -------
    pandas.DataFrame
        The responses are ``non_hdl`` (total minus HDL cholesterol) and ``hdl``, in mg/dL.
        ``age`` is top-coded at 80. ``waist`` and ``height`` are in cm, ``systolic`` in mmHg,
        ``hba1c`` in %, ``sedentary`` in minutes a day, ``sleep`` in hours and ``selenium`` in
        µg/L. ``alcohol``, ``sugar``, ``fibre`` and ``saturated_fat`` are grams on one recall day.
        ``smoker`` means 100 cigarettes in life, and ``exercise`` vigorous recreation.

    Notes
    -----
    The source is the National Health and Nutrition Examination Survey 2017-2018 of the US
    National Center for Health Statistics (public domain), by way of the Python package nhanes
    0.5.1. The rows are adults of 20 and over with complete values. Survey weights are left out,
    so estimates describe the sample and not the US population.
    """
    with (resources.files("distboost.datasets") / "lipids.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip")

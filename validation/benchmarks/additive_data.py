"""Real data sets for additive models: each one's family, and its rows with a response ``y``.

The help page of each set, in the R package named, credits its authors.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pandas as pd
from trees_data import SETS as TREE_SETS
from trees_data import gamlss_data, rdataset

import distboost as db

Entry = tuple[str, Callable[[], pd.DataFrame]]


def _of(family: str, package: str, name: str, y: str, dropped: str = "") -> Entry:
    return family, lambda: rdataset(package, name, y, *dropped.split()).dropna()


def _lipids() -> pd.DataFrame:
    return db.datasets.load_lipids().drop(columns="non_hdl").rename(columns={"hdl": "y"})


#: These were in view while the default's rules were chosen.
SEEN: dict[str, Entry] = {
    "dbbmi": ("BCTo", TREE_SETS["dbbmi"]),
    "rent99": ("GA", partial(gamlss_data, "rent99", "rent", "rentsqm", "district")),
    "CPS1988": ("NO", TREE_SETS["CPS1988"]),
    "diamonds": ("NO", TREE_SETS["diamonds"]),
    "lipids": ("GA", _lipids),
    "concrete": ("NO", TREE_SETS["concrete"]),
    "Boston": ("NO", TREE_SETS["Boston"]),
}
FURTHER: dict[str, Entry] = {
    "airquality": _of("GA", "datasets", "airquality", "Ozone"),
    "mcycle": _of("NO", "MASS", "mcycle", "accel"),
    "birthwt": _of("NO", "MASS", "birthwt", "bwt", "low"),
    "ais": _of("GA", "DAAG", "ais", "pcBfat", "ssf lbm"),
    "Hitters": _of("GA", "ISLR", "Hitters", "Salary"),
    "Auto": _of("GA", "ISLR", "Auto", "mpg", "name"),
    "Carseats": _of("NO", "ISLR", "Carseats", "Sales"),
    "Credit": _of("GA", "ISLR", "Credit", "Rating", "ID Limit"),
    "CASchools": _of("NO", "AER", "CASchools", "math", "district school county read"),
    "TeachingRatings": _of("NO", "AER", "TeachingRatings", "eval", "prof"),
    "CPS1985": _of("GA", "AER", "CPS1985", "wage"),
    "HousePrices": _of("GA", "AER", "HousePrices", "price"),
    "College": _of("NO", "ISLR", "College", "Outstate"),
    "Galton": _of("NO", "mosaicData", "Galton", "height", "family"),
    "bioChemists": _of("NBI", "pscl", "bioChemists", "art"),
    "quakes": _of("GA", "datasets", "quakes", "mag"),
    "SaratogaHouses": _of("GA", "mosaicData", "SaratogaHouses", "price"),
    "nlschools": _of("NO", "MASS", "nlschools", "lang", "class"),
    "Wage": _of("GA", "ISLR", "Wage", "wage", "logwage region"),
    "NMES1988": _of("NBI", "AER", "NMES1988", "visits", "nvisits ovisits novisits emergency"),
    "DoctorVisits": _of("NBI", "AER", "DoctorVisits", "visits"),
    "Computers": _of("GA", "Ecdat", "Computers", "price"),
}

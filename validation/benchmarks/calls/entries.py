"""An entry of the benchmark, its cost, and the rows that all entries use."""

from __future__ import annotations

import gc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from measure import cpu_seconds
from scipy import special

import distboost as db

SMALL, LARGE = SIZES = 400, 20_000
FEATURES = ["x1", "x2", "x3", "x4", "x5", "x6", "sex", "ward"]
#: The right side of most formulas.
TERMS = "bbs(x1) + bbs(x2) + x3 + x4 + x5 + x6 + sex + ward"
LINES = " + ".join(FEATURES)
#: In seconds: a call is repeated for about so long, and a long one not at all.
_SPAN, _LONG = 0.02, 0.5

Job = Callable[[], object]


@dataclass(frozen=True)
class Entry:
    #: It has the name of each public call that it times.
    name: str
    call: Job
    relative_name: str
    relative: Job
    #: How many of the relative the call amounts to, such as the samples of a bootstrap.
    times: float = 1
    #: Whether the call may say that it does not apply to this model.
    may_be_refused: bool = False


class Seconds(float):
    """What a job returns if it has timed itself, in another process."""


@cache
def cost(job: Job) -> float:
    """The least of some runs. A long first one stands alone, unless it paid for a model's fit."""
    # A search of all that is cached here would be charged to whichever job it met.
    gc.freeze()
    fits = _fitted.cache_info().misses
    taken, outcome = cpu_seconds(job)
    if isinstance(outcome, Seconds):
        return outcome
    if taken > _LONG and fits == _fitted.cache_info().misses:
        return taken
    return cpu_seconds(job, int(np.clip(_SPAN / taken, 1, 20)))[0]


@cache
def rows(count: int) -> pd.DataFrame:
    """Simulated covariates and a response of each kind. No family is exactly right for any."""
    rng = np.random.default_rng([2027, count])
    data = pd.DataFrame({
        "x1": rng.uniform(-2, 2, count),
        "x2": rng.gamma(3, 1, count),
        **{f"x{j}": rng.normal(size=count) for j in range(3, 7)},
        "sex": rng.choice(["female", "male"], count),
        "ward": rng.choice(list("ABCDE"), count),
        "site": rng.integers(count // 20, size=count),
        "region": rng.integers(30, size=count).astype(str),
        "grade": pd.Categorical(rng.integers(6, size=count), ordered=True),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D"),
        "weight": rng.uniform(0.5, 2, count),
        "trials": 12,
    })  # fmt: skip
    signal = (
        np.sin(1.5 * data.x1) + np.log(data.x2) / 2 + 0.4 * data.x3 + 0.3 * data.x1 * data.x4
        + 0.5 * (data.sex == "male") + 0.4 * (data.ward == "B") + 0.3 * np.sin(data.site)
    )  # fmt: skip
    shared = rng.standard_t(8, count)
    y, z, w = (
        signal + np.exp(0.2 * data.x3) * (shared + own) / 2 for own in rng.normal(size=(3, count))
    )
    time, end, share = np.exp(y / 2), rng.uniform(0.5, 4, count), special.expit(y / 2)
    return data.assign(
        y=y, z=z, w=w, positive=time, share=share,
        rounded_share=share.mask(y < -1, 0).mask(y > 2.5, 1),
        excess=time - 0.999 * time.min(), claim=time * (z > 0),
        count=rng.poisson(2 * time), successes=rng.binomial(12, share),
        is_ill=z > 1, stage=pd.qcut(y, 4, labels=["I", "II", "III", "IV"]),
        choice=np.array(["bus", "car", "walk"])[np.argmax([y - 1, z - data.x5, w / 2], axis=0)],
        time=np.minimum(time, end), event=time <= end, entry=np.minimum(time, end) / 4,
        lower=np.floor(4 * time) / 4, upper=np.ceil(4 * time) / 4,
    )  # fmt: skip


@cache
def wide_rows(count: int) -> pd.DataFrame:
    """With 400 more numbers, of which 40 act on ``y``, and a factor of ``count / 5`` levels."""
    rng, data = np.random.default_rng([2028, count]), rows(count)
    more = pd.DataFrame(rng.normal(size=(count, 400))).add_prefix("w")
    codes = rng.integers(count // 5, size=count)
    y = data.y + more.iloc[:, :40].sum(axis=1) / 3 + np.sin(codes)
    return data[FEATURES].assign(y=y, town=[f"town {code}" for code in codes]).join(more)


@dataclass(frozen=True, eq=False)
class Case:
    """A model of some of those rows. Nothing is fitted before an entry needs it."""

    label: str
    count: int
    formula: Any
    family: Any = "NO"
    model_class: Any = db.BoostedGAMLSS
    #: Of ``from_formula`` and of ``fit``.
    reading: Any = None
    fitting: Any = None
    #: What is done to the fitted result.
    then: Callable[[Any], Any] = lambda result: result
    source: Callable[[int], pd.DataFrame] = rows

    @property
    def name(self) -> str:
        return f"{self.label}, {self.count:,} rows"

    @property
    def data(self) -> pd.DataFrame:
        return self.source(self.count)

    def model(self) -> Any:
        options = self.reading or {}
        return self.model_class.from_formula(self.formula, self.data, self.family, **options)

    def fit(self) -> Any:
        return self.then(self.model().fit(**self.fitting or {}))

    @property
    def result(self) -> Any:
        return _fitted(self)

    def predict(self) -> Any:
        return self.result.predict(self.data, "params")

    def job(self, use: Callable[[Any, pd.DataFrame], object]) -> Job:
        return lambda: use(self.result, self.data)


@cache
def _fitted(case: Case) -> Any:
    return case.fit()


@cache
def normal(count: int) -> Case:
    return Case("NO", count, f"y ~ {TERMS}")

"""The ridges of many columns, which the core takes apart from all other terms.

Any ridge
---------

A constant column gets no effect. A factor, ordered or not, has an effect for every level, and those
together count as one number does. A missing genotype call takes the variant's mean, and any other
missing value drops its row. Beside a kept term, a location's ridge always stays in, since that
term's errors must allow for it. ``screening=`` leaves it all its variants, and it refuses the data
of ``screen_plink``.

``effect`` needs ``data``, and gives the ridge's effect in those rows. ``marginal_effect``,
``explain`` and ``contrast`` treat its columns as any others; the variants of a file count as one
column, and are at their means in a typical row. A saved model has its slopes and the variants'
means and alleles, and predicts for any fileset or frame that has hard calls of them all.

A wide ridge
------------

- It enters once it adds 2 to the log marginal likelihood, however many other candidates there are.
- It keeps no covariance, and so a factor of over 64 levels beside it has no standard errors either.
  Contrasts in which it cancels work.
- Its effects on several locations of a copula are taken to be correlated as the responses are.
- Scales, shapes and dependence are fitted last, to rows that are left out.
- From half as many columns as rows on, whole weights are no longer copies when the penalty is
  estimated, as the ridge would fit copies exactly.
- The rows must be in memory, and ``validation`` must come from the training rows' fileset.

It is eliminated from each Newton step, by conjugate gradients on products with its columns. Its
penalty takes a step of Fisher scoring on the restricted likelihood of the working response, with
the noise's variance profiled out. The fit stops short of interpolating, at degrees of freedom of
80% of the rows.

Up to about 2,000 rows, or with few columns, all eigenvalues are found, from the smaller of X'X and
XX'. That costs rows times columns times the lesser of the two, once. Larger problems have the 24
leading ones, and the others' distribution by stochastic Lanczos quadrature. They cost some hundreds
of passes over the columns, and the candidates' information is discounted for all but the leading
directions by one average factor.

Given the penalty, the coefficients and the kept terms' standard errors are exact either way. The
penalty is REML's for a Normal of constant variance with all eigenvalues. Otherwise the rows'
information is taken to be unrelated to the columns.

How it was checked
------------------

The tests compare a Normal fit with the closed form of REML, and with scikit-learn's ``Ridge``.
``validation/test_ridge.py`` runs mgcv's ``paraPen`` on 30 and 210 columns. The degrees of freedom
agree within 0.5% for a Normal, 4% for a Poisson and 8% for a binary response.

``validation/studies/ridge_coverage.py`` fits ``y ~ keep(x) + ridge(.)`` to 100 families of four
with 600 columns, 100 times for each design, so a coverage has a standard error of about 2 points.
The true effect is 0.3, and ``x`` runs in families.

=====================================  ======  ============  =================
Response                               Bias    95% coverage  Without the ridge
=====================================  ======  ============  =================
Normal                                 -0.008  98%           88%
Normal, ``cov_type="HC1"``             -0.008  100%          87%
Normal, with a ridge in its scale too  -0.010  98%           88%
Gamma                                  -0.004  97%           82%
Poisson                                -0.013  93%           53%
Binary                                 -0.029  93%           89%
=====================================  ======  ============  =================
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distboost._arrays import Floats
from distboost.design.ridge import RidgeLearner
from distboost.fit.joint.plan import entry_of
from distboost.fit.joint.problem import JointProblem
from distboost.fit.joint.spectrum import Spectrum
from distboost.records import Pair
from distboost.records.joint import JointSettings


class WideEffect(NamedTuple):
    """The core's figures, with the learner's coefficients."""

    coefficients: Floats
    edf: float
    signal: float
    precision: float
    entered: int


class WideRidges:
    def __init__(self, problem: JointProblem, pairs: list[Pair], threads: int) -> None:
        self._problem = problem
        designs = sorted({problem.members[pair].design for pair in pairs})
        weights, self._spectra = problem.weights, {}
        self._copies = _copies(problem, sum(problem.learners[d].n_coefficients for d in designs))
        for design in designs:
            learner = problem.learners[design]
            assert isinstance(learner, RidgeLearner)
            columns = learner.standardised(weights, problem.priors[design].centred, threads)
            if columns.trace > 0:
                self._spectra[design] = Spectrum.of(columns, self._copies, threads)
        self._pairs = [pair for pair in pairs if problem.members[pair].design in self._spectra]
        count = len(problem.candidates)
        #: The terms that all predictors have.
        self.shared = [j for _, j in self._pairs if sum(i == j for _, i in self._pairs) == count]
        self.shared = list(dict.fromkeys(self.shared))

    def plan(self, settings: JointSettings, others: list[Pair], symmetric: bool) -> dict[str, Any]:
        """If ``symmetric``, the predictor of a multinomial's first class has the `shared` ones."""
        if not self._pairs:
            return {}
        problem, rows = self._problem, []
        for k, (like, j) in self._candidates(symmetric):
            member = problem.members[like, j]
            prior = problem.priors[member.design]
            within = [i for i, own in enumerate(others) if own[0] == k and own[1] in member.within]
            design, entry = (
                list(self._spectra).index(member.design),
                entry_of(problem, settings, like, j),
            )
            rows.append((k, design, entry, prior.df, prior.lam, np.array(within, np.int32)))
        designs = [own.for_core() for own in self._spectra.values()]
        return {
            "wide": rows,
            "wide_designs": designs,
            "copies": self._copies,
            "is_restricted": True,
        }

    def results(self, out: dict[str, Any], symmetric: bool) -> dict[str, Any]:
        """The core's, by pair. A first class's effect is taken from all others'."""
        candidates, count = self._candidates(symmetric), len(self._problem.candidates)
        effects: dict[Pair, WideEffect] = {}
        for place, values, edf, signal, precision, entered in out["wide"]:
            k, pair = candidates[place]
            values = self._spectra[self._problem.members[pair].design].coefficients(values)
            if k < count:
                effects[pair] = WideEffect(values, edf, signal, precision, entered)
                continue
            for own in ((i, pair[1]) for i in range(count)):
                old = effects.get(own, WideEffect(np.zeros(1), 0.0, 0.0, precision, entered))
                effects[own] = old._replace(
                    coefficients=old.coefficients - values,
                    edf=old.edf + edf / count,
                    signal=old.signal + signal / count,
                )
        evidence = dict(zip(self._pairs, out["wide_evidence"].tolist(), strict=False))
        return {"wide": effects, "wide_evidence": evidence}

    def _candidates(self, symmetric: bool) -> list[tuple[int, Pair]]:
        """Each one's predictor in the core, and the pair whose design and rules it has."""
        first_class = [(len(self._problem.candidates), (0, j)) for j in self.shared]
        return [(pair[0], pair) for pair in self._pairs] + first_class * symmetric


def _copies(problem: JointProblem, n_columns: int) -> Floats:
    """How many rows each counts as. Enough columns would fit a row's copies exactly, and that would
    pass for a response without noise.
    """
    is_used = problem.weights > 0
    are_copies = problem.unit_weight is None and 2 * n_columns < np.count_nonzero(is_used)
    return problem.weights if are_copies else is_used.astype(np.float64)

"""The copulas, their parameters, and the likelihood of several responses.

Parameters of each copula
-------------------------

With η for its predictor, ``theta`` is as follows. Student's copula also has ``df``, with a log
link; the smaller it is, the stronger the dependence in both tails. The independence copula has no
parameter.

=======================  =========  ==================================================
Name                     ``theta``  Kendall's tau
=======================  =========  ==================================================
``"gaussian"``, ``"t"``  tanh η     2 arcsin(θ) / π
``"frank"``              η          1 - 4(1 - D₁(θ)) / θ, with Debye's D₁
``"clayton"``            exp η      θ / (θ + 2)
``"gumbel"``             1 + exp η  1 - 1/θ
``"joe"``                1 + exp η  1 + 2(ψ(2) - ψ(1 + 2/θ)) / (2 - θ), with digamma ψ
=======================  =========  ==================================================

Joe's dependence in the upper tail is stronger than Gumbel's.

Clayton, Gumbel and Joe take a ``rotation``, with the convention of pyvinecopulib. ``theta`` keeps
its range, and Kendall's tau carries the sign.

============  ===============  ========  ============================  =============================
``rotation``  Density          Sign      Clayton is tightest where     Gumbel and Joe are tightest
                                                                       where
============  ===============  ========  ============================  =============================
0             c(u, v)          positive  both are low                  both are high
90            c(1 - u, v)      negative  the first is high, the        the first is low, the second
                                         second low                    high
180           c(1 - u, 1 - v)  positive  both are high                 both are low
270           c(u, 1 - v)      negative  the first is low, the second  the first is high, the second
                                         high                          low
============  ===============  ========  ============================  =============================

If the residuals' dependence has the sign that the copula lacks, by two standard errors or more, the
fit gives statsmodels' ``SpecificationWarning``, which names the rotations to try. The check is on
all rows together.

The predictor of ``theta`` is bounded where Kendall's tau is about ±0.9999 and, for a one-sided
copula, about 1e-9. ``df`` lies between 1 and 10,000; if it ends near the top, use the Gaussian
copula. The summary says when a fit ends at a bound.

An additive fit, unless its steps are fixed, starts from independence and fits the margins'
locations and scales first, so that ``theta`` does not take over an effect that both means share.

Margins
-------

A margin is any family whose values have an order: a name, ``db.family(name, links=...)``, a custom
family with a ``cdf``, or one from R. MN has none, and is refused. BI and BB are binary unless they
are written with ``cbind``, as in ``cbind(k, n - k) + ordered(grade) ~``. In a dict of formulas,
each margin may name its own response.

A copula joins the distribution functions, with a binary 0 below 1. For two binary responses under
the Gaussian copula, ``theta`` is the tetrachoric correlation.

For a new group of a ``brandom`` term, all methods of the joint distribution but ``kendall_tau()``
are of the mixture over its effects. One term's effects on the locations are correlated, and all
others independent. An impossible condition in ``given`` yields NaN, and so do its mean and variance
where the margin has none. For a new group those take about a second a row. After ``calibrate``,
``energy`` joins the mixed margins by the copula of a typical group.

Three or more responses
-----------------------

The Gaussian copula takes up to 20 margins, with the parameters ``mu1``, ``mu2``, ``mu3`` and so on.
Each pair has a partial correlation with its own predictor, given the responses before both:
``theta12`` and ``theta13`` are plain correlations, and ``theta23`` is given the first. So every row
has a valid matrix, but the terms' meaning depends on the order of the responses. From ten responses
on, the names are such as ``theta1_10``.

``correlation()`` and ``kendall_tau()`` of the distribution are matrices, and ``given`` takes the
wanted response as ``of``. At most two margins may be discrete, censored or have a point mass, and
at most two truncated, since more would need multivariate normal probabilities in every row. ``cdf``
and ``sf`` do take those from SciPy, to about 1e-5 and at some milliseconds a row. A new group's
density is mixed by adaptive importance sampling, on at least 512 quasi-random points an effect.

The likelihood
--------------

Each observation is a point or an interval in each margin: a count y is (y - 1, y], and a time
censored at t is (t, ∞). A row's likelihood is the product of the margins' own and the copula's mean
density over that rectangle. For two points that is the density, for a point and an interval a
difference of conditional distributions, and for two intervals a difference over four corners.

Margins reach the copula as logits of their probabilities, and nothing is clipped. Each corner is
taken towards the nearest corner of the unit square. Where a difference would still lose six digits,
the row is integrated instead. The tests hold log-likelihoods to eight digits of mpmath's, with u
and v down to 1e-300 from either end, and for rectangles as narrow as 1e-8.
"""

from distboost.families.copulas.archimedean import CLAYTON, FRANK, GUMBEL, INDEPENDENCE, JOE
from distboost.families.copulas.base import CopulaFamily
from distboost.families.copulas.gaussian import GAUSSIAN, STUDENT

COPULAS: dict[str, CopulaFamily] = {
    copula.name: copula for copula in (GAUSSIAN, STUDENT, CLAYTON, GUMBEL, FRANK, JOE, INDEPENDENCE)
}

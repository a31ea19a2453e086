"""Distribution families: the native catalogue, copulas and the user's own.

A response outside the support is refused, in training, validation and scored rows alike. The error
gives the column, the number of such values and a family that would take them. Also refused is a
response whose spread is beyond about 1e100 or 1e-100, if the location has its units; within those,
units change no fit.

Links
-----

=====================  ====================================================
The parameter is kept  Links
=====================  ====================================================
anywhere               ``identity``
above 0                ``log``, ``sqrt``, ``inverse``, ``mu^2``, ``1/mu^2``
above 1, above 2       ``logshiftto1``, ``logshiftto2``
between 0 and 1        ``logit``, ``probit``, ``cloglog``, ``cauchit``
between 1 and 2        ``logit1to2``, the logit of the parameter less 1
=====================  ====================================================

Under a link that could leave a parameter's domain, such as ``identity`` for a scale, the predictor
is clamped just inside it. For a continuous response that is not censored or truncated, the joint
fit keeps every training row's mean, median or scale above zero instead, unless its predictor has an
offset or no constant.

Trials
------

For ``BI`` and ``BB``, the response may be proportions with their trials as ``weights``.
Predictions, ``resid`` and curves are then proportions. Frozen distributions and scores are of the
successes. Curves and centiles at typical covariates are for one trial, unless ``at`` gives the
number, as in ``at={"treated": 20}``.

Offsets
-------

An exposure enters as ``offset(log(exposure))``. If an offset on a log scale spans more than 25, or
is never negative, spans more than 3 and fits far worse than none, the model gives a
``db.DataWarning``: its log was probably forgotten.

In ``ZAGA``, ``ZANBI`` and the other ``ZA`` families, mu is the size of a response that is not zero,
and the last parameter the chance of a zero. An offset could belong to either, so one formula for
all parameters may not have one. For claims over an exposure, write ``{"mu": "cost ~ x", "nu": "~ x
+ offset(-log(exposure))"}``.

The Tweedie family
------------------

``TW`` is a Poisson number of gamma claims, so it has a mass at zero and one mean for frequency and
severity. sigma is the dispersion φ, and nu the power p. A single formula gives terms to mu and
sigma, and leaves nu constant. A dict may give nu terms too, but the model then depends on the units
of the response, as φ has those of y^(2 - p); so scale it to a mean near 1.

The total over an exposure w has the mean w mu and the dispersion w^(1 - p) φ. So give
``log(exposure)`` to sigma as a term, beside the offset in mu. Do not give it as ``weights``, which
count copies of a row.

The density is Dunn and Smyth's series, summed to rounding error for any number of claims. The tails
need an incomplete gamma function for each term, so a positive ``TW`` value costs tens of times as
much when it is censored, truncated or in a copula.

Ordered and unordered classes
-----------------------------

``OL`` models Pr(Y ≤ class) = F(cutpoint - ``mu``), with the signs of ``MASS::polr``. F is logistic,
or Normal with ``db.family("OL", {"mu": "probit"})``. The response is an ordered categorical, whole
numbers, or ``ordered(y, levels=c(...))``. Beside ``mu``, which is on the link's scale, each class
between the first and the last has a parameter such as ``gap[mild]``: the distance between its two
cutpoints. A formula that is one string gives its terms to ``mu`` alone, so the odds are
proportional; in a dict, ``"gap"`` stands for all gaps. The response may be censored, as in
``censored(pain, right="mild")``. In a copula the names end in the margin's number, as in
``gap[mild]1`` and ``"gap1"``.

``MN`` models the log odds of each class against the first, as ``nnet::multinom`` does. Its
parameters are those log odds, such as ``mu[car]``. The first class is a categorical's own first, or
else the first when sorted; ``factor(y, levels=c(...))`` sets it. A formula that is one string gives
its terms to every class, and so does ``"mu"`` in a dict. It can be neither censored nor a margin of
a copula.

``result.family.classes`` has the labels. A gap has a log link, so cutpoints stay in order whatever
terms it gets. In ``params``, ``mu-1`` is minus the first cutpoint, and the others follow by adding
the gaps.

In selection the first class of ``MN`` has terms of its own, like any other, and their effects are
reported as the opposite effect in all other classes. So predictions hardly depend on which class is
first. Random effects, kept terms, very large terms, and fixed or cyclic small steps act only
against the first class. ``importance`` and ``deselect`` share the first class's part among the
others.

These are the quantities of classes:

``"prob"``, the default
    A column for each class, named by its label.
``("prob", "car")``
    One class's probability, or that of each in a list.
``"class"``
    The likeliest class.
``("set", 0.9)``
    For each class, whether it is in a set that holds the response with that probability: the
    likeliest classes of ``MN``, or the central ones of ``OL``.
``("above", "mild")``, ``("below", "severe")``
    ``OL``: the probability beyond a class.
``"median"``, ``("quantile", p)``
    ``OL``: a class.
``"mean"``, ``"var"``, ``"std"``
    ``OL``: of the classes if they are whole numbers, and else of their places 0, 1, ...

The first four also serve a binary ``BI``, alone or in a copula; its classes are 0 and 1. ``MN``
refuses means, quantiles and tails. A frozen distribution takes and gives the numbers in
``family.values``, and has ``probabilities()``.

For ``MN``, a quantile residual is that of the class's rank among its row's probabilities, so
positive residuals mean a fit that is too sure. ``calibrate`` works on those ranks, and gives
conformal sets.

These responses are refused:

- Text or an unordered categorical under ``OL``. List the levels. ``ordered(y)`` alone sorts them,
  and warns unless they differ only in a number or a letter.
- A listed class that no row has, or only rows of weight zero. Drop it or merge it. A fold or a
  resample may lack a class.
- Numbers that are not whole, or more than 150 different ones. Use another family, or declare them
  by ``ordered(y)`` or ``factor(y)``.
- One class, more than 500 classes, and in scoring a class that training lacked.

The joint fit's memory is linear in the classes. A censored ``OL``, or one in a copula, takes time
in their square. So do trees and small steps of ``MN``.

Extremes
--------

``GPD`` refuses a response with a value of zero or less, and one that begins far above zero, as the
threshold was then not subtracted.

``fit(select=False)`` with lines and factors is maximum likelihood, as in evd. On short records that
often gives a wild shape, so plain ``fit()`` draws nu towards zero by a Normal prior with a standard
deviation of 0.4, and allows for the uncertainty of the location.

nu below -0.5
    The fit holds, but standard errors and intervals have no theory behind them. nu stays between
    -0.95 and 5, as below -1 the likelihood has no maximum.
A step that would put a row beyond the end point
    It is shortened, with ``step="fixed"`` too.
A held-out row beyond a fitted end point
    In choosing the stop, and in ``held_out_risk``, it counts as e⁵ times less likely than any
    training row under the constants. In ``evaluate`` and ``compare`` its log score is infinite, so
    judge short records by the CRPS.
A very large response
    It is left out as a gross outlier only if the tail that is fitted to the other rows cannot
    explain it either.
A gauge that tops out
    Ties at the maximum pass for an end point, and nu goes to its bound. Write
    ``censored(y, right=top)``.
A ``GEV`` truncated on the left, with most of its mass unseen
    The data hardly tell mu from sigma, and the fit may not converge. Use ``GPD``.

New groups
----------

A joint fit knows the variance of each ``brandom`` term. For a row of a group that training lacked,
the distribution is the mixture over that group's Normal effects, on whichever parameters they act.
Those of one term on a copula's locations are correlated, and all others independent.
Means, quantiles, intervals, scores, residuals and draws all follow it, while ``params`` and
``predict(which="params")`` are those of a typical group. Small steps estimate no variance, and give
the typical group's distribution.

The location of ``NO`` and ``LOGNO`` has a closed form. Any other is integrated to about 1e-4
relative, however wide its effect is beside the residuals; effects on scales and shapes, and the
CRPS, to a few parts in 1,000. The CRPS then takes from 0.03 to a few ms a row. Draws are
independent, even for two rows of one new group.

Moments that do not exist
-------------------------

The mean is ``inf`` if the upper tail is too heavy for it, and NaN if both tails are (``TF`` and
``ST3`` with at most one degree of freedom). A variance that does not exist is ``inf``, or NaN
beside a NaN mean. ``predict()`` then warns; use ``predict(which="median")``.

The Box-Cox families are the exception: their mean and variance are always finite, and continuous in
every parameter. With nu < 0, as is common in growth data, the density ends in a Pareto tail that
has next to no mass but makes the exact moments infinite. So both are those of the responses below
mu * 100 exp(6 sigma + 2 sigma²), which is about 200 times the median at sigma = 0.1. Where sigma is
large and nu negative, that tail has real mass and the limit matters; prefer the median there.

The skew Normal
---------------

The score of ``SN1`` vanishes at nu = 0, so a fit seldom changes the sign that nu starts with. The
joint fit therefore runs from both signs and keeps the better, at the cost of a second fit. Optimal
steps and trees take the sign from the residuals of a pilot fit of the location. A very strong
effect can still mislead that of the trees, and nu then ends near 0. Fixed steps start with the sign
of the response's own skewness, which covariates can reverse; give them ``start={"nu": ...}``.

The CRPS
--------

The score is the integral of (F(x) - [y ≤ x])² over x, in the response's units. It is ``inf`` for a
tail of index 1/2 or less, and so can be finite where the mean is not. ``SN1``, ``SHASHo``, ``IG``,
``GB2``, their ``ZA`` forms and the Box-Cox families take it by deterministic quadrature, and counts
other than ``PO`` and ``ZIP`` by summation, both to 1e-6 relative; the others have closed forms. A
tail that has fallen to a millionth of the score before it diverges is cut off there.

Censored observations
---------------------

An exact value counts by its density, and any other by the probability of its interval. A margin
gives the logit z of its distribution function at each end, which keeps both tails. The interval's
probability is then F(b) (1 - F(a)) (1 - exp(z(a) - z(b))), in which nothing cancels far out. An
interval too narrow for that takes the density times its width. Truncation subtracts the log
probability of the window.

Bounds on the predictors
------------------------

The best constant can be infinite, as nu of ``TF`` is on Normal data. So each predictor is clamped
to hard bounds, and a parameter's constant stays within soft bounds for as long as terms gain more
than it would. The summary names a parameter that ends at either. Frozen distributions have no such
bounds.

====================================  =================  ===========================================
Parameter                             Hard               Soft
====================================  =================  ===========================================
A location on the real line           none               none
A positive mean or scale              its start * e^±25  its start * e^±20
Degrees of freedom                    0.1 to 1e6         1 to 100
A power (``PE``, ``SEP3``, ``BCPE``)  0.2 to 20          0.7 to 10
A two-piece skewness                  0.01 to 100        0.2 to 5
The shape of ``GEV`` and ``GPD``      -0.95 to 5         -0.5 to 1
sigma of ``PARETO2``                  1e-6 to 100        0.02 to 5
The power of ``TW``                   1.01 to 1.99       1.05 to 1.95
The dispersion of counts              from 1e-7          from 0.02
A probability                         logit ±25          logit ±20; a point mass from 0.005 or its
                                                         start
====================================  =================  ===========================================

The dispersion of counts is given relative to that which doubles the variance.

``family.bounds(response, weights)`` gives them all, on the link scale. A fit widens those of a mean
or scale to make room for wide offsets.
"""

from distboost.families.base import Family
from distboost.families.copula import Copula
from distboost.families.univariate import as_family, family

"""Standard errors, tests, intervals and contrasts.

Only a joint fit has these. Small steps and trees have NaN for ``bse``, ``tvalues``, ``pvalues`` and
``conf_int()``, and their tests raise an error.

The covariance
--------------

The covariance is the inverse of the observed information plus the penalties, over all parameters
together. It allows for the uncertainty of the smoothing parameters. A monotone term's ignores its
constraint.

===============================================  ================================================
The fit has                                      Reference distribution
===============================================  ================================================
Clustered errors                                 t and F, on one less than the number of clusters
Random effects                                   t and F, on Satterthwaite's degrees of freedom
Neither, but a continuous response with a scale  t and F, on ``df_resid``
None of these                                    Normal and chi-squared
===============================================  ================================================

``fit(use_t=False)`` takes the Normal throughout, as statsmodels does with robust errors.

Robust and clustered errors
---------------------------

``cov_type`` chooses among three kinds of standard error.

- ``"cluster"`` allows for any dependence within groups. It is the default if the model has
  ``groups``, and a location or another parameter with terms has no random intercept for just them.
- ``"HC0"`` (or ``"HC"``) to ``"HC3"`` allow for a wrong family or scale. ``"HC1"`` is the default
  under sampling weights.
- ``"nonrobust"`` rests on the model, and is the default otherwise.

``cov_kwds={"groups": ...}`` takes a value for each row, or the name of a column that the model
uses. It defaults to the model's ``groups``. ``"use_correction": False`` leaves out the small-sample
factor. Clusters have one level only.

The choice leaves the estimates as they are. It carries over to every interval, band and table, to
``deselect`` and ``at``, and to a saved file. ``result.cov_type`` names it, and so does the summary.

- HC1 to HC3 make their corrections in every family. In statsmodels' Logit and GLM they equal HC0.
- Penalties keep their share of the covariance, so a smooth's band still allows for its bias.
- Effects of groups that lie within the clusters keep the model's errors, as the scores say nothing
  of them. So do the coefficients within a factor of more than 64 levels or a smooth of more than
  200 coefficients.
- A joint test of as many constraints as there are clusters gives NaN.

Confounders of a kept term
--------------------------

A selecting fit first finds the candidates that predict each kept line, factor level or smooth's
line (Belloni, Chernozhukov and Hansen 2014). Those stay in, with no penalty on their line or on the
curve with which they predict, and deselection leaves them. This costs one more Normal fit for each
kept column.

Weak predictors are left to the selection, as they could bias the kept coefficient by only about a
third of its standard error. Beside what is unexplained of the kept column, together they may
explain 3% in a location. In a scale, a shape or a dependence, on which few terms bear, they may
explain 15%, and 4% each.

- Every candidate counts as a possible confounder. Leave mediators and consequences of the response
  out of the formula.
- Random effects in a kept term's parameter, and a location's ridges, always stay, since its errors
  must allow for them.
- Not searched are variants from genotype files, and terms that read the kept term's own columns.
- A kept term of more than 12 columns is taken for a set of strata, and is not guarded.
- At most one confounder for every 8 rows is freed, and at most 100. The summary says if there were
  more.

Beside btree()
--------------

In a predictor with trees, only a kept term whose columns the trees do not read has a standard
error. The constant and any term that shares a column with the trees get NaN. So does a prediction,
marginal effect or contrast, unless the trees cancel in it, as they do in a kept term's contrast
under an identity link.

``bootstrap()`` grows the trees again in each sample, and gives bands for all of these.

Trees also predict each kept term, and their out-of-fold predictions are adjusted for, as in double
machine learning. For this ``btree()`` may stay in where it does not predict the response. What
confounding remains is the product of the errors of both sets of trees. So the kept term's variance
is multiplied by 1 + e₁e₂ / n, where e₁ and e₂ are their effective degrees of freedom, and the
summary gives the widening. An interaction too weak to be found in the kept term is not adjusted
for.

Intervals of curves, predictions and contrasts
----------------------------------------------

They allow for the uncertainty of the smoothing, stay inside the quantity's range, follow the fit's
``cov_type``, and are the same on every run and after saving.

The coefficients are taken as Normal around their estimates. A quantity's limits are its least and
greatest value while they stay within the critical number of standard errors, in any direction. For
a linear function that is Wald's interval, and for a GLM's mean the link's interval carried over, as
in statsmodels. The limits of a centile and of the risk beyond it agree, and a count's centile has
whole limits. A contrast's p-value is from the distance to the nearest coefficients at which it is
zero.

Two things depart from that picture. A scale or shape that shares a quantity with other parameters
moves linearly beyond a factor of e, since a poorly determined one is far from Normal on its log
scale. And a simultaneous band takes its critical value from seeded draws of the linearised curve.

A smooth's line and curve each have a smoothing parameter λ. Both are integrated out under a prior
λ^(-1/8) on log λ, even if the fit set that part to zero, so a curve that shrank to a line still has
a band that allows some bend. Other terms have Kass and Steffey's linear correction.

Where there is no standard error
--------------------------------

The affected entries are NaN, as is every test, interval or band that depends on them. The summary
names them and gives the reason.

- Under separation, the levels or slopes that separate have none; nothing has one if all rows are
  predicted perfectly. Merge levels, or give the factor a penalty with ``brandom``.
- A parameter's coefficients have none if it is at its bound, or the likelihood is flat in it. Try
  the simpler family, such as PO for NBI.
- Under a singular Hessian, the coefficients in its flat directions have none. Try fewer terms for
  the shapes.
- Nothing has one after an exact fit, or without convergence. Try fewer terms.
- A ``ridge()`` of more than 200 columns has none, and nor have its parameter's constant and large
  factors beside it. Use a contrast in which it cancels.
- A spline of more than 1,500 coefficients has none. Use fewer knots.

Crossed random effects of more than 600 levels, and maps of more than 1,500 regions, have exact
standard errors but lose some of the correlations between their coefficients. So do the lines of a
fit with hundreds of weak linear terms.

Where there is no interval
--------------------------

A term that was not chosen
    Its ``effect`` and its contrast are zero, with NaN limits. To bound an effect that may be small,
    ``keep()`` it.
A coefficient that is not trusted, as under separation
    NaN for whatever depends on it; the summary says why.
A shape at its limit, such as a t's degrees of freedom for Normal data
    NaN for the shape. Quantities that it no longer moves have the limiting family's intervals.
Small steps
    Estimates only. ``bootstrap=`` gives bands of the shrunken estimate.
Trees, and calibrated results
    Estimates, and ``conf_int(obs=True)``. A calibrated joint fit keeps the bands of ``effect``.
"""

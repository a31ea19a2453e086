"""Additive boosting by small steps, one term at a time.

One stop gives every term the same smoothing: a sharp curve needs thousands of updates, by which
time noise is in.

Newton steps
------------

A gradient step has the units of the score, so its effect depends on the units of the response. With
rents in marks, fixed steps hardly move the mean at all. ``step="optimal"`` has no units:

1. Start from the joint maximum-likelihood constants. Shapes and a copula's dependence wait at
   neutral values while the locations and scales have much to gain, or they would explain the spread
   of the mean.
2. For each parameter, centre its scores u, and find the term that fits them best by penalised least
   squares. Call that fit f.
3. With the curvature h, Newton's length along f is s = sum(w u f) / sum(w h f²). The parameter with
   the greatest predicted gain moves by nu s f. A penalised term keeps its handicap in this
   comparison, so that a noise factor with many levels in one parameter does not beat real signal in
   another.
4. If the risk does not fall, halve the step, up to ten times, and then try the next parameter. If
   none improves, the fit has converged and ends before ``mstop``.
5. Return the constants to their optimum. That gain is part of ``risk``, but is credited to no term.

Rescaling the response or a covariate therefore changes no selection, and a long fit reaches the
maximum likelihood.

The length of a penalised step is rounded by at most 0.14%, which keeps rounding errors from feeding
back into later steps. Only where one spline is updated many hundreds of times can they still
reorder the later updates, with next to no effect on the fit.

Fixed steps
-----------

``step="fixed"`` is the algorithm of mboost and gamboostLSS, which the copula papers use with
``nu=0.01``. For each parameter the best least-squares fit to the scores is found, the intercept
learner ``1`` among the candidates, and nu times that fit is added. The noncyclic method takes only
the one of these steps that leaves the least risk.

If fixed steps overshoot, as they can when a scale is small, the fit raises ``db.DivergenceError``
and names the step, the parameter and the term.

The stop
--------

Small steps boost ten folds side by side until their mean held-out risk has turned, then fit all
rows to the first stop whose held-out log-likelihood, over all rows, is within 1 of the best. That
may be zero. With a ``validation`` frame or a single split, it is the best stop itself.

The search also ends when the risk has levelled off: when the last quarter of the updates gained
less than 0.00001 a row. Past 300 / ``nu`` updates that margin grows, up to 0.0005. A risk that is
still falling at 10,000 / ``nu`` gives a warning and a line in the summary.

Intended differences from mboost and gamboostLSS
------------------------------------------------

- The default is the joint fit, because R's single stop gives every term the same smoothing.
- Given ``mstop`` or ``nu`` alone, a step is a damped Newton step. R's gradient step depends on the
  response's units, so on a large scale the mean hardly moves.
- Small steps are noncyclic, and their one stop is tuned on ten folds. R's default is 100 cyclic
  rounds, and its ``cvrisk`` takes 25 bootstrap samples and a grid.
- A fit starts from the maximum-likelihood constants, where ``as.families`` takes rough values. So
  terms get no credit for mending the start, which would distort deselection.
- Each noncyclic trial uses the current gradient, as published. gamboostLSS uses older ones for all
  but the last winner.
- ``risk`` has one starting value, so that its index is the stop. R's noncyclic risk has one for
  each parameter.
- Small steps use weights as given, so a weight of 3 is always three copies. R rescales fractional
  weights.
- A parameter without a formula is constant. In R, a list of formulas names every parameter.
- There is an intercept learner unless the formula says ``0 +``, since centred terms cannot move the
  level. ``gamboost`` has none.
- A bare factor is one term, so its selection does not depend on the reference level. In
  ``glmboost`` each dummy competes alone.
- Levels are sorted, so that the same data give the same fit from any container. Only an ordered
  factor, ``keep()`` and ``select=False`` keep their order, as R always does.
- The risk is always the negative log-likelihood, where mboost's ``Gaussian()`` is the squared
  error. Hold ``sigma`` at 1 to get its path.
- ``predict`` gives the mean of the response, since a parameter called ``mu`` is often not the mean.
  R gives the predictors.
- ``at`` returns a new result, where ``fit[50]`` changes ``fit``.

This is ``glmboost(hdl ~ age + bmi, lipids)``, step for step::

    model = db.BoostedGAMLSS.from_formula({"mu": "hdl ~ age + bmi"}, lipids)
    model.fit({"mu": 100, "sigma": 0}, step="fixed", method="cyclic", start={"sigma": 0})
"""

"""The formula language, which turns text and data into a model's terms and training rows.

One string serves every parameter. A dict gives each its own, and a parameter that is left out is
constant. The left side is needed once, or once for each margin of a copula: ``{"mu1": "y1 ~ x",
"mu2": "y2 ~ z"}``.

The text is parsed, never run as Python, so only the functions on this page exist. R's spellings
(``TRUE``, ``c(0, 1)``, ``x^2``, ``body.mass``) and Python's (``True``, ``[0, 1]``, ``x**2``,
``np.log``) both work, and so does a ``# comment`` after a space.

Syntax
------

``y1 + y2 ~``, ``cbind(y1, y2) ~``
    The responses of a copula.
``cbind(successes, failures) ~``
    A binomial response, instead of ``bd=``.
``Surv(time, event) ~``, ``censored(y, left=0) ~``, ``truncated(y, left=0) ~``
    Censoring and truncation, also of a copula's margins.
``log(y) ~``
    A transformed response. Predictions are on that scale.
``a + b``, ``a - b``
    Adding and removing terms.
``a:b``, ``a*b``, ``a/b``, ``(a + b + c)^2``
    Interactions, as in R.
``.``
    Every column but those of the responses, offsets, weights, groups and trials, sorted by name.
    The groups of any parameter's ``brandom`` or ``bmrf`` are left out too, but not their ``by``.
``. - id``, ``bbs(.) - id``, ``bbs(. - id)``
    The same without a column.
``0 +``, ``- 1``
    No constant, as in ``lm``; in one string for all parameters, none in the location. Small steps
    only lose their intercept learner.
``keep(a)``
    A term that is not selected or shrunken. ``.`` does not add its column again.
``offset(log(t))``
    A known part of the predictor, applied to new rows too.
``Q("body mass")``
    A name with spaces or signs. It may also stand in backticks.

In a string that serves every parameter, an offset applies to the location alone (``mu``, or ``mu1``
and ``mu2``), and the summary says so. A dict can give one to any parameter.

A term is labelled as typed, or as first typed if it recurs. One from ``.`` is labelled by its
column, and one from ``bbs(.)`` as ``bbs(x)``. Coefficients are named ``x``, ``g[level]`` or
``bbs(x)[0]``.

Functions
---------

Arithmetic, inside ``I()`` or any call
    ``+ - * / ^ ** %% % %/% //``, ``pi``.
Conditions
    ``== != < <= > >= & | !``, ``g == "a"``, ``g %in% c("a", "b")``, ``ifelse`` (``where``).
Logs and powers
    ``log``, ``log(x, base)``, ``log2``, ``log10``, ``log1p``, ``exp``, ``expm1``, ``sqrt``,
    ``cbrt``, ``square``, ``power``, ``logit`` (``qlogis``), ``expit`` (``plogis``).
Angles
    ``sin``, ``cos``, ``tan``, ``sinh``, ``tanh``, ``cosh``, ``asin``, ``acos``, ``atan``,
    ``asinh``, ``atanh``.
Others
    ``abs``, ``sign``, ``floor``, ``ceiling``, ``round``, ``pmin``, ``pmax``, ``clip``,
    ``as.numeric``, ``as.integer``.
Dates
    ``as.Date``, ``as.POSIXct``, ``difftime``.
Factors
    ``C``, ``factor``, ``as.factor`` and ``ordered``, with ``levels=`` and ``ordered=``;
    ``interaction``.
Statistics
    ``mean``, ``median``, ``sd``, ``min``, ``max``, ``center``, ``scale``, ``standardize``.

Statistics are unweighted, taken once from the training rows, and reused for new ones. A transform
that is undefined in a row, such as the log of zero, is an error and not a missing value. So is a
condition on it, unless the rest decides, as in ``x > 0 & log(x) > 1`` or ``ifelse(x > 0, log(x),
0)``. As in R, an infinity can be compared, so ``log(0) > 1`` is false.

Censoring and truncation
------------------------

``Surv(time, event) ~``
    Right censoring: without an event, the time is greater.
``Surv(y, event, type="left") ~``
    Left censoring: without an event, y is at most that.
``Surv(lower, upper, type="interval2") ~``
    The interval (lower, upper]. Equal ends are exact. A missing or infinite end is open, as is
    ``log(0)``, and a lower end of 0 includes 0. R's ``type="interval"`` is read too.
``Surv(entry, time, event) ~``
    Delayed entry. Rows may also split one person's follow-up, for covariates that change; give the
    person as ``groups``.
``censored(y, left=0, right=top) ~``
    Detection limits, top-coding and Tobit models. A value at or beyond a limit is only known to be
    so.
``censored(y) ~``
    Text as laboratories report it: ``<0.5``, ``1.3``, ``>=200``.
``truncated(y, left=, right=) ~``
    Rows outside (left, right] were never seen, so ``left=0`` gives zero-truncated counts, while
    ``right=7`` still allows a count of 7. It may wrap a ``Surv`` or a ``censored``.

An event is 0 and 1, truth values, 1 and 2 as in R, or a condition such as ``status == 2`` or
``status == "dead"``. The training rows fix the coding for new ones. Times may be durations, which
count in days, or differences of dates, as in ``Surv(I(end - start), died)``.

A limit is a number or a column, on the scale of the response: ``censored(log(y), left=log(lod))``.
A missing limit of ``censored`` censors nothing, while a missing entry or truncation limit drops the
row. So does a missing ``y``, so give a value below detection as its limit, or as text.

These are refused, with the column and the first such row:

- Reversed ends, an exit before its entry, or a value outside its truncation.
- Event codes such as 0, 1 and 2, or text. Write the condition; other causes are then censored.
- A response with no event at all, for which no fit exists.

An event at time zero has no density in a positive family. Write it as an interval up to the first
time that could be recorded.

The parameters, and every prediction, are of the response **before** censoring and truncation: the
time of death and not that of last contact, the concentration and not its limit, the count with its
zeros. ``distribution.log_probability(lower, upper)`` gives any interval's probability, and so the
conditional ones.

Censoring and entry are taken to be independent of the response, given the covariates. A pair is
truncated jointly: it is seen only if both responses pass their limits, as with twins who must both
be alive to enter.

Scores and residuals go through the same likelihood, so a censored row is never taken as exact.
``model.endog`` has only a typical value for it: its finite end or its midpoint.

Formulas for trees
------------------

For ``BoostedSoftTrees`` each term is a feature: a column or a transform. ``a*b`` and ``a:b`` bring
in ``a`` and ``b``, and base-learner calls are refused. A missing feature does not drop its row.
"""

from distboost.formula.reader import ModelFrame, read_model
from distboost.formula.spec import Candidates, ModelSpec

"""Boosted soft trees, and the handling of awkward data that both kinds of tree share.

How boosted trees grow
----------------------

A split sends the share expit((x - c) / w) of a row to the right. A wide gate is nearly a line and a
narrow one is a step. Each round adds ``nu`` times one tree to each parameter in turn. The tree is
grown on a random batch, best split first, from the likelihood's scores and curvatures at the
current predictors. A step that does not raise the batch's likelihood is halved. Gates are sought on
up to 255 bins of a feature, but applied to its exact values.

A gate on a number may be **oblique**. Two Gauss-Newton steps on its leaf's rows take in further
numbers, one by one while each pays its charge, and add (x - c) / w of each to the logit. This suits
smooth functions of many numbers. With ``oblique=False`` every gate reads one feature, which makes
``explain`` quicker.

Where two numbers act only together, as on a map, no single split gains anything. So a tree **looks
ahead**: pairs of its six most used numbers are screened on a grid of 8 by 8, by the contrast of
four quadrants. If the best contrast gains at least 1 more than the best split, the tree starts with
its cut.

Defaults
--------

The scheme ``"folds"`` makes one fit if the data are streamed or have above 125,000 rows or groups,
and otherwise several. With n rows, the defaults are these.

Model
    - With folds: The mean of K fits, which each leave out a fold.
    - With one fit: One fit, with 8% held out (at most 100,000 rows), or a part of the stream.
    - Batchwise: One fit on all rows, as in the paper.
K
    - With folds: 5 up to 25,000 rows, 4 up to 33,000, 3 up to 125,000, and then 2.
    - With one fit: 1.
    - Batchwise: 1.
``mstop``
    - With folds: The least out-of-fold risk.
    - With one fit: The least held-out risk.
    - Batchwise: Given, or from ``cv`` or ``validation``.
``nu``
    - With folds: (K - 1) n / 400,000, from 0.1 to 0.25; with K = 2, as for one fit.
    - With one fit: n / 1,000,000, at most 0.25; a stream has that of a part's rows.
    - Batchwise: 0.1.
``batch_size``
    - With folds: From 10,000 rows or 1/32 of them, up to 85% of a fit's; doubled when two rounds
      gain at most 0.6 as much on fresh rows as on their batches.
    - With one fit: The same.
    - Batchwise: 10,000.
``splits``
    - With folds: From 5 (K = 5) or 10 (K = 2), up to 64.
    - With one fit: From 12, up to 32.
    - Batchwise: 4.
``oblique``
    - With folds: After 15 rounds.
    - With one fit: The same.
    - Batchwise: No, and no look ahead.

Where a fold is dropped ``nu`` falls too, so that more rows make a fit neither much quicker nor less
accurate. With five folds the first step is n / 2,500 times as long, up to 0.4, and the excess falls
by a factor of e in ten rounds.

The scheme is ``"folds"``, unless both ``mstop`` and ``batch_size`` are given. With ``groups=``,
whole groups are held out. The result depends on ``seed``, but not on the thread count, nor on units
beyond rounding.

These rules keep the default fit sound. The last two apply to the paper's scheme too. Held-out gains
are in log-likelihood a row, and a window is 1 / ``nu`` rounds, rounded up and at most 100.

- Locations split first, then scales, then shapes and dependence. The next group joins after a round
  in which those before it gain less than 0.05 ``nu`` on held-out rows. A shape that is fitted
  around a poor mean learns that mean's errors, and can keep it from moving.
- A parameter's limit on splits rises by a fifth for each window with a held-out gain. It is then
  multiplied by √(G / G_max), where G is the sum of those gains and G_max that of the best
  parameter, and is at least 3.
- After a window without a held-out gain, and once the batch is at its largest, a parameter rests:
  only its constant moves. Rests in a row last 1, 2, 4 and then 8 windows.
- The thresholds for a split, below, go from early to late once all parameters have joined, the
  batch is at its largest, and half a window gains less than 0.002 on held-out rows. The fit then
  ends when the held-out risk has not fallen by 0.0000005 for each split made since its last record,
  within 1.5 windows, ten rounds or 15% of all rounds, whichever is most.
- A copula's margins are fitted as if independent in the early rounds, of which there are at least
  30. Under a strong dependence, one margin at a time could hardly learn an effect that they share.
- Shapes start at the family's neutral values, and the other constants at their maximum likelihood.
- A split is made if its gain in the batch's log-likelihood, to second order, exceeds a threshold
  after these charges:

  - c log(1 / (t + 1 / (b - 1))), if positive, for a sharp gate on a number with b bins. Here t is
    the curvature-weighted mean of 4s(1 - s) over the rows' shares s, which is 0 for a step.
  - 0.6 (L - 2) / e, if positive, for a factor with L effective levels, and 0.64 of that if they are
    cut into two sets. Here e is the largest 2 * gain / (L - 1) that it has shown as a first split,
    and at least 1.
  - 2c log((m_max + 1) / (m + 1)) for a feature with m earlier splits that gained more than 9, where
    m_max is the most of any feature of that parameter. A further number in a gate pays this too.

Early, K = 5
    - c: 0.5.
    - Threshold of a tree's first split: 0.
    - Of its later splits: 1.5.
    - Of a further number in a gate: 1.5.
Early, K = 1
    - c: 1.5.
    - Threshold of a tree's first split: 1.2.
    - Of its later splits: 3.5.
    - Of a further number in a gate: 3.
Late
    - c: 0.05 + 0.15 / (1 + 100 D).
    - Threshold of a tree's first split: None.
    - Of its later splits: 0.
    - Of a further number in a gate: As before.
The paper's scheme
    - c: 1.
    - Threshold of a tree's first split: 1.
    - Of its later splits: 3.
    - Of a further number in a gate: 3.

Between K = 5 and K = 1 the values are linear in K. D is the held-out gain of the late rounds so
far, so gates stay smooth unless fine structure pays.

Honest scales
-------------

With folds, each parameter is fitted with the others at their out-of-fold values, so a scale is
learnt from residuals that the mean did not see. The scale is then widened, and never narrowed, in
three ways. Variances are on the location's link scale.

- A row's variance gains 0.6 of the jackknife variance of its location over the K fits, which
  disagree where rows were few.
- For an unseen level it gains the variance of that feature's effect. For a number beyond the range
  it gains the square of how far a line with that variance would have gone on, for at most one
  range. The location stays flat there.
- It has a floor, which is the share of the typical variance that suits the out-of-fold rows best.
  Under a Normal that is at least the location's variance over 3n, up to the typical variance. One
  surprise at a tiny scale outweighs many good rows.

This needs a scale with a log link that sets the location's spread, as in NO, GA or WEI but not NBI.
The scale must have all the location's features and no constraint, and the scheme must be
``"folds"``. Predictions and ``llf`` include the widening; ``risk`` and ``held_out_risk`` are those
of the trees alone.

Monotone features
-----------------

A number's name constrains the first parameter of each margin; a parameter's name leads to its own
numbers. Each tree obeys, at every value of all features, since no leaf on one side of such a
number's gate may pass a leaf on the other. So no tree can undo an earlier one's overshoot, and even
a true constraint may cost some accuracy. A missing value has no place in the order. MN is refused.

Importance
----------

``importance()`` gives each feature's gain in log-likelihood for each parameter. A tree's gain is
shared among its splits; what its constant gained goes to no feature. On more than 50,000 rows the
gains between the two ends of ``risk`` are estimated from samples. ``deselect(tau)`` drops from a
parameter the features whose share is below ``tau``, and boosts again for as many rounds. Scales
gain far less than means, so look at ``contributions()`` first.

Streamed Parquet files
----------------------

With the ``parquet`` extra, the ``data`` of ``BoostedSoftTrees.from_formula``, its ``validation``,
and the ``data`` of a tree result's predictions and residuals may be the local path of a Parquet
file or folder.

Up to 8 million values (but at least 50,000 rows and at most 400,000) are simply read. Larger data
are streamed:

``from_formula``
    One pass draws a sample, which has each column's range or levels.
``fit``, ``deselect``, ``at``
    One pass deals the rows into random parts of that size, in a nameless temporary file. Boosting
    then holds one part at a time, so the order of the rows does not matter. One small part is
    always held out.
``predict``, ``predict_batches``, ``evaluate``
    A batch at a time. With no ``data``, they read the training files.
Other methods
    They need ``data``, and read all of it.

The temporary file takes 8 bytes for each row and each feature, response, weight and parameter, in
the folder that ``TMPDIR`` names. A part holds at least two batches, so a larger ``batch_size``
takes more memory. ``weights`` and ``bd`` must name columns, and ``groups`` is refused.

Awkward data
------------

A missing number
    - ``BoostedSoftTrees``: Each split learns where to send it.
    - ``SoftTree``: The median, and an input that marks it.
A missing level
    - ``BoostedSoftTrees``: A level of its own.
    - ``SoftTree``: The same.
An unseen level, or a missing one if training had none
    - ``BoostedSoftTrees``: At each split, the mean share of the leaf's training rows.
    - ``SoftTree``: The mean predictor over the training levels.
A missing number if training had none
    - ``BoostedSoftTrees``: The same mean share.
    - ``SoftTree``: The median.
A factor of many levels
    - ``BoostedSoftTrees``: Shrunken level effects at each split.
    - ``SoftTree``: Above 20 levels, one input of shrunken level effects.
A number beyond the training range
    - ``BoostedSoftTrees``: That of the nearest end.
    - ``SoftTree``: The same; also beyond 30 robust standard deviations.
Weights
    - ``BoostedSoftTrees``: Only their proportions matter; zero removes a row.
    - ``SoftTree``: The same; n is their effective number.

A row is dropped only if it lacks the response, a weight or an offset. A constant feature is never
used, and a constant response is refused. An ordered factor is treated as unordered; pass its codes
to use the order.

A **gross outlier** is judged by its log-likelihood under the constant fit. That lies below the
median row's by at least 25 plus ten times the range between the outer deciles, and more than four
times as far as that of any row that is kept. For a Normal, this is about nine standard deviations
out, and twice as far. Beyond the first of these limits its loss grows only as log(1 + excess), and
the summary counts such rows. Extreme rows count in full if they form a long tail without that gap,
or crowd into a level or a range of a feature (a binomial test at 0.001, with Bonferroni's
correction). In the held-out risk of boosted trees a long tail is limited all the same, or its last
row would decide the stop. More than ten rows with a far code in the response, such as -999, are
left out with a warning.

Limits
------

==========================  ========================================================================
Limit                       Value
==========================  ========================================================================
Splits in a boosted tree    255
Rounds                      1,000,000 if given; otherwise 200 / ``nu``, at most 20,000, and the
                            summary says if the risk was still falling
Splits in an adaptive tree  50, with at least three rows for each coefficient
Inputs of an adaptive tree  5,000 numbers and levels
``n_trees``                 1,000
==========================  ========================================================================

``SoftTree`` seeks each split on at most 40,000 rows, so it can miss a weak effect that only more
rows would show. Neither model extrapolates a trend.
"""

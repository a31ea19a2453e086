"""Adaptive soft trees: one tree per parameter, whose splits weigh several features.

Any node may be split, also more than once. A new gate starts on one feature or one diagonal, and
takes in further features while each lowers the BIC. All the tree's values and weights are then
fitted again by penalised likelihood. Growth returns to the best tree after three splits that do not
pay.

The fit takes Levenberg-Marquardt steps, until one gains less than 0.05 plus 0.00001 a row in
log-likelihood. Their gradient is that of all rows, and their curvature that of at most 16,384.
Gates are in single precision while a tree grows, and in double precision when it predicts. The
result depends on ``seed``, which orders the rows, but not on the thread count.

The BIC charges log n for each coefficient, and the log of the number of inputs for each feature's
weight. Where a parameter's scores vary more than the family says, its charges rise in proportion.
Rows count as independent, whatever their groups. ``fit(n_trees=20)`` averages the predictors of 20
fits, each to 70% of the rows or groups, which steadies a fit that depends much on its sample.
"""

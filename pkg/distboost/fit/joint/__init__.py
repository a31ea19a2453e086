"""The joint fit: all chosen terms of all parameters together, each with its own ridge.

This is fully corrective boosting. The scores choose which terms to try. All chosen terms are then
refitted together, and the marginal likelihood says which stay.

The algorithm
-------------

1. **Parts.** A smooth is split into a line and a curve, each under its own ridge, so it can shrink
   to a line or to nothing. Moving a covariate's zero or changing its unit changes no prediction.
2. **Stages.** Locations are fitted first, then scales, and last shapes and dependence. Fitted
   earlier, those would explain the spread of the mean, and never recover.
3. **Offers.** Each term that is out offers the log marginal likelihood, or evidence, that its
   scores promise. The best are judged exactly, after all that is in. A last round also tries poor
   offers, and pairs of correlated lines. A product or power is judged after its lower terms, and
   brings them in.
4. **A step.** Newton's method moves all coefficients at once. Each ridge goes to the maximum of the
   Laplace marginal likelihood, given the others.
5. **The price.** A term stays while its evidence exceeds log((1 - π)/π) and zero, where π is the
   share of its parameter's candidates that are in. So 7 true terms among 5,000 pay about 6 each. If
   more of a location's candidates have weak evidence than chance explains, π counts the real
   effects behind them too, unless the model has ``groups``.
6. **Weak lines.** If a location has 200 lines or more, the distribution of their effects is then
   learnt from all of them, as a mixture of Normals. If the lines below the price are expected to
   gain more than 13 in log-likelihood, each line is shrunken to its posterior mean, and the weak
   ones that bring 97% of that gain enter. So a polygenic model holds many variants that are only
   likely to matter. ``deselect`` removes those. Dozens of clear effects can bring them in too. This
   is not done with ``groups``, or beside a wide ridge.
7. **The end.** The fit ends when no offer comes near the price. If it has not converged, it warns,
   and its summary and ``repr`` say so.

A term's risk reduction does not depend on the order of entry. It is the share that small greedy
steps would give it in the limit. ``held_out_risk`` is by approximate leave-one-out.

Given ``cv`` or ``validation``, the fit asks twice as much evidence of the terms, and twice again,
for as long as that predicts the held-out rows clearly better.

Safeguards
----------

Each item names a danger, and then what the fit does about it.

- A wrong family, or related rows, make the evidence too sure. It is divided by how much more the
  scores vary than the information says, over the ``groups`` if there are any. ``cv=`` can ask for
  more. Random effects are exempt, as they may be what causes the excess. As in ``glmer``, one then
  takes up some of any overdispersion that the family lacks.
- With few events in each group, a binary or count response's random effects come out too small at
  their mode, and so do the other effects. A skewed response's constant comes out too low. The
  location's own scores are averaged over its uncertainty too, by three-point quadrature, unless the
  family is symmetric, has a moving end as GEV does, or is a custom one with a shape. This comes
  close to ``glmer``; with a binary response and an sd near 3, the sd is still about a tenth too
  small. In groups of two, GEV's location is a sixth of its scale too high, and its shape too low.
- On few rows the mean follows some closely, and the scale shrinks there. The likelihood is averaged
  over each row's uncertain location, which is REML for any family. Rows that are truncated or have
  an open end leave no residual, so it counts by the share of the others. Random effects and ridges
  count in full, and there the location is averaged too. A selected model's scale is then set where
  rows fit best when left out.
- Under a copula, what one term adds to several locations could pass for dependence, as the rows
  say most about the difference. The effects of a random effect, ridge, surface or map on those
  locations get a covariance matrix, and the term then stays in. A wide ridge's are correlated as
  the noise is, and each keeps the strength that its margin gave it alone.
- On few rows for each term, as in a factorial experiment, effects pass for noise and mask each
  other. A location's terms are also sought together, with the noise's variance as a further
  unknown.
- On few rows a shape runs to a limit of its family. In a selected model a weak prior draws its
  constant to a neutral value.
- Sampling weights are scaled to Kish's effective sample size. Beside a random effect, each is
  split into that of the group, which multiplies the group's prior too, and one within the group.
  Those add up to the group's effective size (Pfeffermann et al. 1998).
- With ``select=False``, PE, SEP3 and BCPE still have their likelihood averaged over the location,
  as their cusp needs it.

Hard input
----------

- A response is gross if a fit to the other rows misses it by about nine standard deviations, a gap
  sets it apart from the tail, and no covariate predicts it. Up to 5% of the rows are left out for
  that.
- A spline's axis is compressed beyond Tukey's outer fences. In a line, a far row is left out if the
  line through the others misses it grossly.
- A far value that many rows share counts as one, unless it is zero. Among fewer than 30 distinct
  values it must look like a code, such as 9, 88 or -999. More than ten such rows are left out
  together if a fit to the others misses them on average, by 1.5 standard deviations for a Normal.
  In the response, what looks like a code is left out even if covariates predict it.
- Under separation the location takes the effect.
- A kept column that others span is left at zero. With more terms than rows, selection goes on as
  ever, and kept terms fit the rows exactly.
- A prediction more than 5% of the range outside a spline's training range gives a
  ``db.ExtrapolationWarning``. A scale or shape is flat there, since one far row could otherwise get
  any variance.

Large models
------------

A spline
    Its four non-zeros a row are all that is multiplied. A column with few distinct values is summed
    by value first.
A factor or random effect of over 64 levels; a surface or map of over 200 coefficients
    It is eliminated as a sparse block, at a cost near linear in its size.
Over 400 selected lines, as in a polygenic model
    The rest share one ridge for each parameter, and are fitted without their cross-products. So are
    weak lines, each under its own.
A ``ridge()`` of over 200 columns
    It is eliminated by conjugate gradients.
Over 1,000 rows for each column, with only smooths in the scales and shapes
    If steps are costly, the search works out the rows' posterior variances only when the locations'
    terms change. The last steps work them out anew, and use the observed information.

The cost of the other terms in the model is cubic in their coefficients.

Trees in an additive formula
----------------------------

1. The additive terms are fitted by the joint fit.
2. **Pairs.** All pairs of columns are screened by score tests. The best get trees of two levels on
   a grid of 8 gates for a number and up to 12 levels for a factor, under a ridge. A pair stays if
   its log marginal likelihood exceeds 2 plus the log of the number of pairs. If none does, trees
   are boosted from the additive fit.
3. **Entry.** Trees are grown in folds, which keep ``groups`` whole. They enter if their out-of-fold
   predictions have a robust score statistic above 3. If none enter, the result is the additive fit.
4. **Stacking.** Once a location's trees have entered, trees are also boosted anew in place of the
   additive terms. The joint fit is repeated with both out-of-fold predictions as columns. So no
   coefficient and no scale is fitted to residuals that the trees have shrunk.
5. Steps 2 and 3 are repeated for the scales, shapes and dependence.
6. **Main effects.** What the additive terms can express of the trees is moved into their
   coefficients. No prediction changes.

``llf``, ``aic`` and ``held_out_risk`` use the out-of-fold predictions, and count one degree of
freedom for the trees. ``predict`` and the residuals use all trees, also on the training rows. The
entry of ``params`` multiplies the trees, and is near 1. Of more than 200 columns, those that most
affect the size of the scores are screened for pairs. The folds do not depend on ``seed``, and they
ignore the order of time.
"""

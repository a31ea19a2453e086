"""The kinds of term that an additive formula may have.

One term is one base-learner, which a fit selects or leaves out as a whole. In small steps the terms
mean what they mean in mboost. A few rules differ in the joint fit.

Bare terms
----------

In small steps each has one degree of freedom, so that none is favoured in selection.

A number, a transform, a product ``x:z``
    A line through the weighted mean.
Text, truth values, a categorical, ``C(x)``
    A centred effect for every level, under a ridge.
An ordered categorical, ``ordered(x)``
    The same, with the ridge on the steps between levels.
``g:h``
    An effect for each combination that occurs. A new combination of known levels has no effect of
    its own.
``g:x``
    A slope for each level. ``x`` is not centred.

A bare term that is constant is left out, and the summary says so.

The reference level is the first in sorted order; ``C(g, levels=c("b", "a"))`` sets another. With
``keep()`` or ``select=False``, a categorical's own first level is the reference, as in ``lm``.

Shared options
--------------

All terms below but ``ridge`` and ``btree`` take ``by``, ``df`` and ``lambda`` (or ``lam``).

===============================  ================================  =================================
Option                           Joint fit                         Small steps
===============================  ================================  =================================
``df``, ``lambda`` (or ``lam``)  The smoothness is estimated. If   ``df`` is tr(2S - S'S) for the
                                 typed, it is fixed: ``df`` is     smoother S of one step, and
                                 the term's effective degrees of   repeated steps add flexibility.
                                 freedom, with the constant and
                                 the line.
``knots``                        20 between even spacing and the   A count of evenly spaced interior
                                 quantiles, under a penalty that   knots, or their positions
                                 allows for their spacing; at the
                                 values themselves for a few such
                                 as tenfold doses; 9 on each axis
                                 of a surface. If ``knots`` or
                                 ``lambda`` is typed, as for
                                 small steps.
Beyond the knots                 A trend goes on for a while.      A spline follows its tangent.
``cyclic=TRUE``                  For values on a grid, such as     The period is the range, so for
                                 months, the period is one step    hours 0 to 23 give
                                 longer than their range. The      ``boundary.knots=c(0, 24)``.
                                 summary gives it.
``by=g``, a factor               Each level has an effect, or      Each level but the first has an
                                 each but the first if the effect  effect, and ``df`` is their
                                 also stands alone.                total.
``by=z``, a number               It multiplies the effect; if      It multiplies the effect.
                                 that also stands alone, from the
                                 middle of ``z``, which the
                                 summary gives.
``bbs(.)``                       Smooths a number from 4 distinct  From 10 on
                                 values on
===============================  ================================  =================================

``by`` adds no main effect. Knots span all training rows, those of weight 0 included.

Each direction that the penalty leaves free counts as one ``df``, so a smaller ``df`` is an error.
Where those would use up the default, as with ``by`` a factor of three levels or a map of many
islands, the default is their number plus 2 for each level's effect.

bols
----

``bols(x, ..., intercept=TRUE, contrasts.arg=)`` is linear in its columns, with an intercept of its
own and factors coded against their first level. Its small steps are unpenalised by default.
``bols(.)`` makes one term for each column.

bbs
---

``bbs(x, knots=20, degree=3, differences=2, boundary.knots=, center=FALSE, cyclic=FALSE)`` is a
P-spline, whose small steps have 4 df by default. ``bbs(.)`` passes its options to each spline, and
takes the other columns bare.

``center=TRUE`` removes the unpenalised polynomial. In ``x + bbs(x, center=TRUE, df=1)`` the line
and the curve then compete on equal terms.

bspatial
--------

``bspatial(x, z)`` is a tensor-product P-spline with one smoothing parameter, whose small steps have
6 df by default. It has the options of ``bbs``, which may be given for each axis, as in
``knots=list(x=6, z=10)``.

bmono
-----

``bmono(x, constraint="increasing")`` is a constrained P-spline, surface or ordered factor, whose
small steps have 4 df by default. It takes ``knots``, ``degree``, ``differences`` and
``boundary.knots`` as ``bbs`` does, and ``intercept`` for a factor.

``constraint`` is ``"increasing"`` (the default), ``"decreasing"``, ``"convex"``, ``"concave"``,
``"positive"``, ``"negative"`` or ``"none"``. The fitted effect obeys it everywhere. It constrains
that term in that parameter's predictor: an increasing effect on ``mu`` does not make every quantile
increase. With ``by``, it constrains the function that is multiplied. A sign is assured only between
the boundary knots.

brandom
-------

``brandom(g)`` is a random intercept, and ``brandom(g, by=x)`` a random slope. Their small steps
have 4 df by default. The joint fit estimates their variances, and takes different random effects as
independent. A slope is measured from the middle of its covariate. Unlike other terms, these predict
for a level that training lacked. Nested groups are ``brandom(a) + brandom(a:b)``, and not ``a/b``.

bmrf
----

``bmrf(region, bnd=map, center=FALSE)`` is a Markov random field, whose small steps have 4 df by
default. The map comes from the model's ``context``.

A map is a dict of neighbours, a list or two-column frame of pairs, a square frame labelled by
region, a networkx graph, or an object whose ``neighbors`` is such a dict. A border needs listing
from one side only, and edge weights are ignored. Regions without data borrow from their neighbours
and can be predicted. Each unconnected part of the map is one free direction.

ridge
-----

``ridge(x, z, ...)`` or ``ridge(.)`` puts many columns under one penalty. It takes ``df`` or
``lambda``, and needs the joint fit. docs/ridge.md describes it.

btree
-----

``btree(x, z, ...)`` or ``btree(.)`` adds soft trees on those columns or transforms, for what the
other terms leave. It serves any parameter of any family, has no options, and needs the joint fit.

``btree(.)`` is one term. It leaves out the columns that stand alone in ``keep()``, and the groups
of a ``brandom()``. As for any term, a row with a missing value is dropped. A ``bmono()`` constrains
only itself, so leave its column out of the trees, as in ``btree(. - dose)``.

``effect`` shows the trees over the two columns that they split on most, or those in ``at``.
``deselect``, ``at``, ``cv=``, ``validation=``, ``compare``, ``calibrate`` and ``save`` treat them
as any term, but trees that adjust a kept term are not deselected. Refused are small steps,
``probe``, ``stability_selection``, ``split_inference``, ``keep(btree())``, the likelihood-ratio
test, and Vuong's test on training rows.

Differences from mboost
-----------------------

- A bare number is a line, and a bare factor has one df. mboost's ``gamboost`` reads them as ``bbs``
  and ``bols``.
- ``bbs(x, by=g)`` with three or more levels has 4 df for each curve. In mboost it has 4 in all,
  which leaves no curvature.
- A cyclic spline wraps beyond its boundary. In mboost it refuses such values.
- A spline of degree 1 follows its tangent at both ends. In mboost it is flat beyond the upper end.
- ``bmono(g, intercept=FALSE)`` constrains the step from the first level too. In mboost that step is
  free.
- ``%O%``, ``%X%``, ``%+%``, ``index``, ``deriv``, ``bbs(constraint=)`` and ``boundary.constraints``
  are refused.

Three rarer calls are read in another way by mboost. ``distboost.r.crosscheck`` measures the
difference in your fit, and names its cause.

``brandom(g)`` or ``bols(g, contrasts.arg="contr.dummy", df=2)``, with ``g`` ordered
    - Here: Each level is shrunk to zero, as in lme4. Subjects that were ordered for a plot are
      still exchangeable.
    - In mboost: The first level and the steps between levels are shrunk.
    - To agree: Use ``factor(g, ordered=FALSE)``; or ``bols(g, df=2)`` for steps.
``bbs(x, knots=c(5))``
    - Here: One knot, at 5. A list of positions stays one, however short.
    - In mboost: Five knots, as R cannot tell ``c(5)`` from ``5``.
    - To agree: Write ``knots=5``.
``bols(x, df=1, lambda=9)``, and likewise ``brandom``
    - Here: ``lambda`` replaces ``df``, as in every other term.
    - In mboost: ``df`` replaces ``lambda``, in these two alone.
    - To agree: Give only one.
"""

from distboost.terms.base import AdditiveTerm, Term
from distboost.terms.syntax import Call, Chain, Name, Node, columns_of, ungrouped
from distboost.terms.variables import Factor, Number

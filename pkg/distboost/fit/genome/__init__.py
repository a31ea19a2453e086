"""Scores of variants, and the joint fit of those that stay in their file.

The search
----------

1. The covariates are fitted alone. A pass over the file gives each variant's score test for every
   parameter. The score and its variance are both adjusted for the covariates that this fit has in
   that parameter: for each line and level, and for the line and the fitted effect of a smooth or of
   a factor of over 64 levels. A pass works on the two-bit codes, on all threads.
2. The best 1,000 variants are loaded, or up to 5,000 if the people are few, and get a joint fit
   with the covariates. Its price counts all variants. Once the clear effects are in, a pass shows
   its prior how the weak ones are spread over the whole file.
3. A pass scores every variant at that fit. Those that come near the price join the batch, and step
   2 is repeated. The fit ends with a pass in which no variant outside pays the price.

The rows and all other terms are in memory. A result's ``params`` and ``model.spec`` have the
variants of the last batch. ``deselection_path`` needs ``validation``, or a fit with ``cv``.
``bols(.)`` and ``0 + .`` load all variants, as products with ``.`` do.

The result is close to that of all variants in memory, but need not be the same: a variant outside
is judged by its own score, and not after the variants in the model. Among linked variants the
evidence for a prior of weak effects can be marginal, and then either fit may be the one that takes
hundreds of weak lines and predicts better; ``ridge(.)`` is the remedy for both. Beside a
``ridge(.)`` the scores are shrunken too, so a variant that missed the first batch needs more
evidence than in memory. Where nearly every variant has a weak effect, the batch stops growing once
the model has 5,000, but for variants that stand out. The summary counts those that were left out.

A genotype file that is truncated or changes gives an ``OSError`` that names it. Restore it and open
it again; a checkpoint still holds.

The Manhattan plot
------------------

A parameter's statistics are taken with its own predictor cut back to the covariates, and with the
others as fitted. ``which="scores"`` works on fits in memory too, and after a screening gives the
screening's own. A saved result keeps only the statistics with p < 0.001, since all of them together
would disclose the participants' responses.

Scoring files
-------------

Any additive fit to variants as plain lines or in a ``ridge()`` can be written. Variants whose ID is
``.`` get our names from PLINK's ``--set-missing-var-ids '@:#:$1:$2'``. It scores Y only in men.

Screening
---------

The scores are those of step 1, and each class of ``MN`` counts as a response. In cross-validation a
fold may choose only from its own variants, and the final fit from those that passed on all rows.

``fit(screening=k)`` screens the variants of a table from ``open_plink``, or the model's
``genotype`` columns or, if it has none, every column that holds only 0, 1 and 2. Among those, a
binary covariate such as sex is known by the genotype that it lacks, and is left alone. A term is a
candidate if all its variants passed, or if it is in ``keep()``.

``screen_plink`` gives a covariate's missing values its mean, or a level of their own. A model warns
if it lacks a covariate that mattered. Small steps always use the screening's folds, and a joint fit
does if it is given the same ``cv``. Trees take ``read_plink(..., variants=screened.variants)`` and
a ``validation`` frame instead.
"""

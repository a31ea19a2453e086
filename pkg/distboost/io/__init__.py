"""Saved models: what a file holds, what it reveals, and its format.

Every kind of result can be saved, and opens in any process and on any build. A joint fit keeps its
covariance, and a deselected one keeps the fit before it, for its plots. A bootstrap is saved on its
own.

A loaded result
---------------

Work as before
    ``summary``, ``params``, standard errors, tests, tables, ``importance``, effects with their
    bands and plots, a calibration, ``at`` an earlier stop of small steps or boosted trees.
Need ``data``
    ``predict``, ``get_distribution``, ``get_prediction``, ``evaluate``, residuals,
    ``interactions``; ``contrast`` needs ``over``, and ``explain`` a ``background``.
Raise an error, as they need the training rows
    ``deselect``, ``bootstrap``, ``get_robustcov_results``, ``at`` a later stop (an earlier one too
    for a joint fit or ``SoftTree``), ``model.fit``.

Without its rows, ``at`` cannot check the bounds or outliers again: small steps then have no notes
on them, and trees keep those of their last round, with an approximate ``llf``.

A family that is defined in Python is only described by the file, and must be passed to ``load``. It
is refused if its name, links, support or density differ from those of the fit. A family from R's
gamlss.dist is saved by its name, and loading it needs R.

Which levels are hidden
-----------------------

A level that may name a person is saved as a salted digest, such as ``#mfrggzdfmztwq2lk``. The
loaded model digests the levels of new rows in the same way, so it predicts for the people it knows
exactly as before. Its ``params``, effects, plots and notes show the digests. To look up a person,
pass their row.

Of these rules, the first that applies to a factor decides.

1. Its levels are hidden if it is in ``hide``, and shown if it is in ``show``.
2. They are hidden if it is named for people, as ``patient``, ``SubjectID``, ``last_name`` or
   ``id``, and is a random effect or has over 2 levels.
3. They are shown if it is named for a time or place, as ``hour``, ``year``, ``country`` or
   ``site_id``.
4. They are shown if it is ordered, and no random effect.
5. They are hidden if there are over 20, or if they look like names: ``Ann Lee``, ``Dr Lee``, an
   e-mail address.
6. They are hidden if one has over 3 characters, and the factor is a random effect or has 5 or more
   levels that average under 3 rows.
7. Any others are shown.

So use ``hide`` for a few people whose column and levels give no such sign. What the formula spells
out stays readable: a map, ``levels=``, or the name in ``I(who == "Ann")``.

If the fit does not use a factor that is hidden or has over 20 levels, not even digests are saved:
the levels become ``level 1``, ``level 2`` and so on. A term counts as used if the fit before a
deselection, or a saved replicate, used it.

**What a digest protects.** Nobody can read a name from the file, search for it, or join two
studies' files by their digests. But whoever has the file can test a guess, since that is what
predicting is. They can find out whether a person they know of took part, and read that person's
effect. IDs such as 1 to 5,000, and names from a directory, can all be tried in seconds. The levels
also keep their sorted order. Where that matters, fit on long random study codes, and keep the list
that links them to people.

What a file reveals
-------------------

A file has no row, row label, weight or fold, and nothing about a column that the formula leaves
out. It does have:

The model
    The formula and the names of its columns; values passed as ``context``, such as a map;
    statistics that the formula calls for, as in ``scale(x)``.
The rows
    Their number and total weight; how many were dropped, and for which columns.
The response
    The first one's mean and standard deviation; limits for the predictors, which follow from each
    response's range and spread.
A number or date column
    Its least, median and greatest value, each of which is some row's; its mean, if the fit uses the
    column.
A factor
    Its levels, or their digests, and the commonest one; the levels' shares, if it is ordered; the
    combinations that occur, if it is crossed with another.
A feature of ``SoftTree``
    Also a number's robust centre and scale, and each level's share of the rows.
A variant
    Its chromosome, position and alleles.
The fit
    Every update: coefficients, or the splits and leaves of trees; training and held-out risks.
A joint fit
    For the terms that it uses: knots, which follow a column's quantiles; the centre of a ``by``
    variable; and the covariance, which reflects their columns' moments and each level's number of
    rows.
A calibration
    Quantiles of the calibration rows' residuals; its groups as digests, or their quartiles.

A level's effect reflects the responses of its rows, however few. Like any fitted model, a file is
not differentially private.

Safety
------

The new file is written beside the old one and then takes its place, so a failed save leaves the old
one whole. A symbolic link is followed, permissions are kept, and a read-only file is refused. Other
hard links keep the old content.

``db.load`` raises ``ValueError`` for a file that is cut short, altered, inconsistent, of a newer
format, larger than 2 GiB or with more than 128 MiB of JSON. The checksum finds accidents and casual
edits. It is not a signature: whoever can write a file can write a different, valid model.

``save`` refuses the same sizes. A covariance takes 8 bytes for each pair of coefficients, so the
limit is about 16,000 of them. A large random effect or map counts far less.

The format
----------

A file is a ZIP archive with three uncompressed members, so ``unzip -p hdl.distboost model.json``
shows what it holds. The archive's comment, the file's last 64 bytes, is the SHA-256 of all bytes
before it, in hexadecimal. The same result always gives the same bytes.

==================  ================================================================================
Member              Content
==================  ================================================================================
``distboost.json``  ``format``, now 2, and the ``release`` that wrote the file
``model.json``      The keys below. ``{"$array": "<f8", "shape": [2, 5]}`` stands for an array.
``arrays.bin``      The arrays, little-endian and row by row, in the order in which ``model.json``
                    names them
==================  ================================================================================

``kind``
    The kind of fit, such as ``joint``, ``additive`` (small steps) or ``boosted_trees``.
``family``
    Its name and links, or a copula and its margins.
``probe``
    For a Python family, its log density at three points.
``spec``
    Each term as text, and the ranges and levels of its columns. Loading reads the text as a
    formula, which can call only known functions.
``fits``
    The fit, then the one that it was deselected from, and so on. Each has its start, bounds, risks,
    and stop, and its updates or its coefficients and covariance.
``replicates``
    For a bootstrap, the fit on each sample.

A key that an earlier format lacks takes its default. ``tests/io/fixtures`` has files of each kind
and format, with the predictions that every release must give.
"""

"""Users' data: how columns are read and checked, and how rows are split into folds.

Containers
----------

``data`` may be a pandas, Polars, Arrow or R data frame, a dict of columns, a list of dicts or a
NumPy record array. For prediction, one row may also be a Series or a dict of values.
``BoostedGAMLSS`` and ``BoostedSoftTrees`` also take the path of a Parquet file or folder, and the
first a Dask frame. A model copies the columns that it uses and never changes the original. Other
columns are not read.

A column means the same in every container. Predictions have the index of a pandas frame, or the one
that pandas stored in an Arrow table or a file; otherwise they count from 0.

Without a formula, every column of ``exog`` is a bare term of every parameter. An array's columns
are named ``x1``, ``x2``, ..., and arrays for prediction must be as wide; a vector of that length is
one row. Whatever needs the response too, such as ``evaluate`` or ``validation=``, takes a pair
``(endog, exog)``.

Column types
------------

- Numbers are integers and floats of any width, also nullable or Arrow; decimals; and objects that
  are all numbers. Dates, durations, times of day, periods and ISO 8601 dates as text are read as
  numbers too.
- Factors are text, UUIDs, objects of mixed types, and categoricals or Arrow dictionaries, whatever
  their values.
- Truth values, also as the text ``TRUE`` and ``false``, are a factor; but they are 0 and 1 in
  arithmetic or as a response.
- Ordered factors are ordered categoricals or Arrow dictionaries, and Polars Enums.
- Lists and complex numbers are refused.

Whole numbers from -126 to 127 are held in one byte, and widened for any arithmetic. In an
expression or as a level, a float32 is the decimal that prints for it, so ``I(dose == 0.1)`` finds
the rows that pandas finds. As levels or groups, integers and decimals keep all their digits.

Levels are sorted unless the factor is ordered, and unused ones are dropped. The order in which a
pandas categorical, an Arrow dictionary or an R factor lists them is that of ``ordered(g)``. Its
first level is the reference with ``keep()`` or ``select=False``, and in tables of coefficients.

In new data a level is matched by value, so ``1``, ``1.0`` and ``"1"`` are the same. The order of
columns, the index, the encoding of accents and the spaces around a name or a level change nothing.

Parquet files
-------------

- A column that was written as a categorical is a factor, even one of integer codes.
- A folder's key, such as ``year=2020``, has the type that pandas noted for it. Without a note, it
  is a number or a date if every key is one, but a factor if any has a leading zero.
- A column that is all null in some parts takes the type of the other parts.
- A page that fails its checksum is refused.

Parquet keeps the order of levels only for text in a dictionary-encoded column. An ordered factor of
numbers comes back ascending. One of text comes back unordered from the names of folders or after
``use_dictionary=False``; give it its order with ``ordered(g, levels=c(...))``.

Dates and times
---------------

========================================  =====================
Column                                    Counted in
========================================  =====================
Date or datetime; a period, by its start  Days since 1970-01-01
Datetime with a time zone                 The same, in UTC
Duration                                  Days
Time of day                               Hours
========================================  =====================

So a slope is per day or per hour, and ``as.numeric()`` gives the same number. R's would count a
``POSIXct`` in seconds. Tables of effects hold dates, and plots have a date axis in the zone of
training.

``I(day >= "2021-03-31")``, ``I(wait > "3 days")``
    A typed value is in the column's time zone. ``as.Date()`` and ``context`` give one too.
``I(end - start)``, ``difftime(end, start, units="weeks")``
    A difference, in days unless ``units`` says otherwise.
``bbs(day, knots=c("2020-07-01", "2021-01-01"))``
    Knots at dates.
``bbs(hour, cyclic=TRUE)``
    For a time of day, a cycle of 24 hours.
``C(day)``, ``brandom(day)``
    A level for each date.

New rows may be in any time zone, and the machine's own is never read. They must have a zone if and
only if training had one. A duration can be a response, and a date cannot.

Plots draw durations in days and times of day in hours. The ``at`` of a table or plot takes
such values or their text, as in ``at={"day": "2021-03-31"}``.

Missing values
--------------

NaN, ``None``, ``pd.NA``, null and blank text are missing. Words such as ``"n/a"`` in a text factor
are levels. In an int32 column, -2³¹ is R's ``NA`` and is missing too.

A row is dropped if it lacks a response, weight, group, offset, number of trials or any term's
column, in any parameter. The summary counts those rows and names the columns. ``missing="raise"``
refuses them instead. Trees keep rows that lack only features, and missing genotype calls take the
variant's mean.

A prediction has a row for each row given, with NaN where a value that the fit uses is missing.

Levels that training lacked
---------------------------

``brandom`` and trees predict for a new level. With any other term of the fit, the row gets NaN, and
a ``db.DataWarning`` counts such rows and names their levels. So does a level that differs from a
known one only in case or punctuation. ``evaluate`` and ``validation=`` use the other rows.

Stray values
------------

A stray value, such as a code 999 among ages, lies beyond the bulk of its column by more than three
times the bulk's width. The bulk leaves out five values at each end, or 5% if that is fewer. The
summary of an additive model names each response and covariate that has one.

Cross-validation does not score a row with a stray covariate: a fit that has not seen the row misses
it by so much that it alone would decide the stop. The joint fit leaves out rows that it misses
grossly, and they have limited pull on trees; the summary counts them.

Weights
-------

``weights`` is a column's name or one value per row. A Series is matched by its index. Weight 3
counts as three copies and weight 0 as removal, except that knots and levels come from all rows and
that a row's copies stay in one fold. Trees draw their batches from the rows, so only the
proportions of their weights matter. The joint fit takes them as copies under
``weight_type="frequency"``, and under ``"sampling"`` scales them to Kish's effective sample size.

By default they are copies if they are whole and average at most 10. Beside a discrete response, so
are those of a table: they are named ``Freq``, ``frequency``, ``count``, ``counts``, ``n``, ``len``
or ``size``, or no two rows agree in the response and all covariates, though they outnumber the
covariates' cells.

What is refused
---------------

Each error names the column and, where there is one, a value that shows the cause.

- Numbers as text, such as ``"1,5"``, ``"1,200"`` or ``"$30"``, or with a stray ``"n/a"`` or
  ``"<0.5"``. The sign is that most of a column's distinct values look like numbers. Convert the
  column; for codes, write ``C(x)`` or make it categorical.
- Dates as text that is not ISO 8601. Use ``pd.to_datetime`` with its ``format``, or write ``C(x)``.
- Levels that differ only in case, inner spaces, the width of letters or a full stop. So is a level
  that differs only so from a condition's text, in new rows too. Spell them alike. ``C(x)`` keeps
  ``"AA"`` and ``"Aa"`` apart, also in ``C(x) == "Aa"``.
- Text swept in by ``.`` that differs in over 90% of the rows. Write ``. - name``, or name the
  column to keep it.
- Long identifiers that are floats already, as levels or groups. ``read_csv`` makes them from 18
  digits and a blank. Read them as text or ``"Int64"``.
- A header among the rows, as when a title stood above it or two files were joined.
- Two columns of one name, or a copy that pandas named ``x.1``. Rename or drop one.
- A covariate whose largest size is above 1e100 or below 1e-100, except in trees. Rescale it.
- Infinite values, negative weights, and a response that is used as a covariate.

Text with thousands of levels is a sound factor if they repeat, and so are bands such as ``"0"``,
``"1"``, ``"2+"``.

What gives a warning
--------------------

These are guesses, so the data are fitted as given. A ``db.DataWarning`` and the summary name them.

A number swept in by ``.`` is an identifier
    Whole numbers under a name such as ``id``, ``patient_id``, ``subject``, ``SEQN`` or
    ``Unnamed: 0``; or a running number from 0, 1 or above 99, unless it holds years or its name
    suggests a measurement, as ``t``, ``day`` and ``x1`` do.
A row holds a spreadsheet's totals
    It is the first or last, and its response is the sum of all others.

``.`` leaves out columns that are constant or empty, and the summary lists them.

A code for a missing value, such as -999, cannot be told from a number. Nor can ``1.200`` once
pandas has read it as 1.2.

Limits
------

Input past a limit is refused before its design is allocated.

=========  =========================================================================================
Limit      On
=========  =========================================================================================
2,000,000  Characters in a formula, or in a term with its ``context`` values written out
50         Levels of nesting in a formula
200,000    Terms in a model
512        Parameters of a family, each with its predictor
20         Responses of a copula
500        Classes of a response
10         Parts of an interaction
1,000      Interior knots on an axis
10         Degree of a spline, and order of its differences
1,000,000  Levels of a factor, and groups of ``brandom``
4,000      Coefficients of a spline, surface, map, or ``bols`` with a penalty, ``by`` or several
           columns
1,000      The same, if the term is centred, constrained or an ordered factor
10,000     Kept coefficients of a joint fit, sparse blocks aside
50,000     Borders of a map
32 GiB     Memory of the design: its sparse bases and their dense systems
=========  =========================================================================================
"""

from distboost.data.columns import Column, Labels, Numbers, level_name, tidy
from distboost.data.frame import Frame
from distboost.data.rows import Rows
from distboost.data.sources import as_frame, backticked, frame_from_arrays, frame_from_rows

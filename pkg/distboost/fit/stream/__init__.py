"""Training rows in parts: a Parquet file or folder, or a Dask frame.

What is held
------------

Up to 8 million values (but at least 50,000 rows and at most 400,000) are simply read, unless they
are on a cluster. Without a client, a Dask frame's partitions are computed in turn and fitted as a
file is. Folders such as ``year=2020`` give a column. An index that pandas stored labels the
predictions, and is no feature.

A part has up to 65,536 rows. For each row it takes about 8 bytes for a line, 12 for a spline, 8 for
each column, and 90 for each parameter. If the workers cannot hold their parts, Dask moves some to
disk and the fit is much slower. It may also move a part to an idle worker.

The stand-in
------------

``from_formula`` tallies each column, and each expression such as ``log(a - b)``, on its own. A
tally has every level, and every value of a number that has up to 4,096 (fewer beyond 488 columns,
and at least 512). Any other number has a histogram of as many bins, its six least and greatest
values, and its exact mean. Beside a number's values the weights are rounded to four bits, as exact
ones would link the tallies by row. Crossed factors have a list of the combinations that occur. The
columns of one response are tallied apart for each way in which they are ordered, so that an entry
stays before its exit. A time of zero keeps its event code.

From those the caller makes a *stand-in*: a frame whose columns have these distributions, each in an
order of its own. It gives ranges, levels, knots, bounds and first guesses. All that takes several
columns at once comes from sums over all rows: the start, the centring of products and ``by=``
smooths, a ridge's scales, confounders, outliers, separation and the summary's notes. So do
statistics in a formula, such as ``scale(x)`` and ``median(x)``.

Besides tallies and sums, the caller gets the hashes of any rows with a far value or a gross
outlier, and the least log-likelihoods. An error may quote a value.

The source is read three times by ``from_formula``, and once by ``fit``. It is read once more for
each of: ``by=`` smooths and ridges, each order of products, each depth of statistics, and a median.

The fit
-------

The caller runs the same search as in memory. Wherever that would pass over the rows, it sends each
part a message, such as the coefficients, and gets the total of what they answer: the risk, X'u or
X'WX. Sums are added in a fixed order, so one partition of the rows gives the same bits on any
number of workers that run the same build.

A part keeps its rows' predictors and information between passes. Those follow from a handful of
messages, which come with every request. So a part that was lost is rebuilt in one pass.

With ``cv``, each part draws its own folds, and groups get those that they would in memory.

Checkpoints
-----------

The file has the sums of each pass, and the risks of ``cv``. Going on reads the rows and makes the
design again, and then recalls those sums. Rows in memory are treated as one part for that.
The rows may come in another order. Passes that this changes by rounding are then made again, as
with products, ridges, ``cv`` and rows in memory. For a genotype file, another order is other data.

A wide ridge, lines under a shared ridge, a genotype file and up to 500 rows are fitted by methods
that leave no such sums. Once such a fit has taken five seconds, the file has its terms, ridges and
coefficients before each step instead. A wide ridge's eigenvalues are worked out again.

The file is written every five seconds, or less often if writing is slow, and on any error or
interrupt. Each write replaces it whole or not at all. It holds no pickle, and stays when the fit
ends. One of other data, another model, other settings, or another version or build of distboost is
refused and left as it is. So is a damaged one, and any other file at that path.
"""

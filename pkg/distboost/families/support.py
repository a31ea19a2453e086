"""Where a family's response may lie, and the refusal of one that does not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from distboost._arrays import Bools, Floats
from distboost._util.sums import Most
from distboost.families.observed import Observed
from distboost.families.sample import Sample


@dataclass(frozen=True)
class Support:
    #: Completes "the response must be ...".
    description: str
    lower: float
    upper: float
    contains: Callable[[Floats], Bools]
    #: Families to suggest for a response that lies here.
    examples: str
    discrete: bool = False
    #: The ends that have a point mass, in a family that is otherwise continuous.
    atoms: tuple[float, ...] = ()
    has_trials: bool = False
    #: What to do about a value outside, if another family is not the answer.
    advice: str = ""

    @property
    def range(self) -> tuple[float, float, bool, bool, bool]:
        """The ends, whether it is discrete, and whether each end has mass."""
        at_lower, at_upper = (
            bool(self.discrete or end in self.atoms) for end in (self.lower, self.upper)
        )
        return self.lower, self.upper, self.discrete, at_lower, at_upper


def _is_count(y: Floats) -> Bools:
    return (y >= 0) & np.isfinite(y) & (y == np.floor(y))


REAL = Support("finite", -np.inf, np.inf, np.isfinite, "NO or TF")
POSITIVE = Support("above 0", 0, np.inf, lambda y: (y > 0) & (y < np.inf), "GA or LOGNO")
EXCESSES = replace(
    POSITIVE,
    description="an excess over a threshold, above 0",
    advice=" Keep the rows above the threshold, and subtract it from the response.",
)
NON_NEGATIVE = Support(
    "0 or more", 0, np.inf, lambda y: (y >= 0) & (y < np.inf), "ZAGA or TW", atoms=(0,)
)
UNIT = Support("strictly between 0 and 1", 0, 1, lambda y: (y > 0) & (y < 1), "BE")
CLOSED_UNIT = Support("from 0 to 1", 0, 1, lambda y: (y >= 0) & (y <= 1), "BEINF", atoms=(0, 1))
COUNTS = Support("a count (0, 1, 2, ...)", 0, np.inf, _is_count, "PO or NBI", discrete=True)
TRIALS = Support(
    "a count from 0 to the trials, bd", 0, np.inf, _is_count, "BI", discrete=True, has_trials=True
)

_NARROWEST_FIRST = (COUNTS, UNIT, CLOSED_UNIT, POSITIVE, NON_NEGATIVE, REAL)


def between(lower: float, upper: float) -> Support:
    """An open interval. Unlike the supports above, it can be pickled."""
    description = f"strictly between {lower:g} and {upper:g}"
    return Support(description, lower, upper, partial(_is_between, lower, upper), "")


def _is_between(lower: float, upper: float, y: Floats) -> Bools:
    return (lower < y) & (y < upper)


def check_support(
    support: Support, sample: Sample, family: str, column: str, is_censored: bool = False
) -> None:
    """Refuse values outside the support, and say which families would take them."""
    outside = ~support.contains(sample.y)
    if support.has_trials:
        check_trials(sample.trials, family)
        outside |= sample.y > sample.trials
    if not outside.any():
        return
    count = int(outside.sum())
    advice = support.advice or _advice(support, sample)
    if is_censored and (sample.y[outside] == support.lower).all():
        advice = (
            " An event before the first time that could be recorded is left-censored there; "
            'write such rows with Surv(lower, upper, type="interval2").'
        )
    raise ValueError(
        f"the response {column!r} is outside the support of the {family} family: it must be "
        f"{support.description}, but {count:,} of {len(outside):,} values "
        f"{'is' if count == 1 else 'are'} not (such as {sample.y[outside][0]:.12g}).{advice}"
    )


def check_intervals(support: Support, seen: Observed, family: str, column: str) -> None:
    """Refuse censored or truncated rows that the family could never give."""
    least, greatest, _, has_least, _ = support.range
    most = seen.trials if support.has_trials else greatest
    lower, upper = (np.floor(e) if support.discrete else e for e in (seen.lower, seen.upper))
    is_empty = (upper <= lower) | (upper < least) | (lower >= most)
    is_empty |= (upper == least) & (not has_least)
    # An end may lie one step below the least value, so as to include that.
    is_stray = np.isfinite(seen.lower) & (seen.lower < np.nextafter(least, -np.inf))
    if (wrong := ~seen.exact & (is_empty | is_stray)).any():
        row = int(wrong.argmax())
        raise ValueError(
            f"the response {column!r} is censored outside the support of the {family} family: it "
            f"must be {support.description}, but {wrong.sum():,} of {len(wrong):,} intervals say "
            f"otherwise (such as that from {seen.lower[row]:.12g} to {seen.upper[row]:.12g})."
        )
    has_mass = support.discrete | np.isin(seen.y, support.atoms)
    if (wrong := seen.exact & has_mass & (seen.y == seen.left)).any():
        raise ValueError(
            f"the response {column!r} equals its left limit, {seen.y[wrong][0]:.12g}, in "
            f"{wrong.sum():,} of {len(wrong):,} rows, but the truncation excludes that value. "
            "Give the greatest value that could not be seen as the limit."
        )


def count_bounded(support: Support, seen: Observed) -> tuple[int, int]:
    """The intervals that stop short of the support's right end, and of its left."""
    most = seen.trials if support.has_trials else support.upper
    is_first = np.where(
        seen.exact | (not support.range[3]), seen.lower <= support.lower, seen.lower < support.lower
    )
    return int(np.count_nonzero(seen.upper < most)), int(np.count_nonzero(~is_first))


def check_bounded(counts: tuple[int, int], family: str, column: str) -> None:
    """Refuse intervals that all reach the same end of the support."""
    for side, count in zip(("right", "left"), counts, strict=True):
        if not count:
            raise ValueError(
                f"the response {column!r} has no event: it is {side}-censored in every row, so "
                f"the {family} family has no best fit to it"
            )


def _advice(support: Support, sample: Sample) -> str:
    fitting = next((other for other in _NARROWEST_FIRST if other.contains(sample.y).all()), None)
    if support.has_trials:
        if fitting is COUNTS and (sample.trials == 1).all():
            advice = "the number of trials as bd=, or write cbind(successes, failures) ~."
            if np.isin(sample.y, (1, 2)).all():
                return f" If 2 is the code for yes, write I(y == 2) ~. For counts, give {advice}"
            return f" Give {advice}"
        if fitting in (UNIT, CLOSED_UNIT):
            return (
                " For proportions of known trials, give the successes with bd=, or write "
                "cbind(successes, failures) ~, or give the trials as weights and no bd."
            )
        # No other family knows of the trials.
        return ""
    if fitting is None:
        return ""
    if support.discrete and fitting is not REAL:
        return (
            " If these are rates, give the counts as the response and add offset(log(exposure)); "
            f"if they are measurements, use a family such as {fitting.examples}."
        )
    return f" For these values use a family such as {fitting.examples}."


def check_trials(trials: Floats, family: str) -> None:
    wrong = trials[~_is_count(trials)]
    if wrong.size:
        raise ValueError(
            f"the trials bd of the {family} family must be whole numbers of 0 or more, "
            f"not {wrong[0]:.12g}"
        )


def variation_of(support: Support, sample: Sample) -> Most:
    """The greatest value and minus the least, atoms apart; and if any is an atom, or a failure."""
    y = sample.y
    inner = y[~np.isin(y, support.atoms)]
    has_failure = not (support.has_trials and np.array_equal(y, sample.trials))
    ends = inner.max(initial=-np.inf), -inner.min(initial=np.inf)
    return Most(np.array([*ends, inner.size < y.size, has_failure]))


def check_variation(support: Support, variation: Most, family: str, column: str) -> None:
    """Refuse a response for which the likelihood has no maximum."""
    high, low, has_atom, has_failure = (variation.value * [1, -1, 1, 1]).tolist()
    if support.discrete:
        if low >= 0 >= high:
            problem = "is constant at 0"
        elif not has_failure:
            problem = "always equals its trials"
        else:
            return
    else:
        # Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, are the same to a user.
        if high - low > 1e-15 * max(high, -low, 0.0):
            return
        masses = " and ".join(f"{atom:g}" for atom in support.atoms)
        if high < low:
            problem = f"has no value other than {masses}"
        else:
            problem = f"is constant at {low:.12g}" + f" apart from {masses}" * bool(has_atom)
    raise ValueError(
        f"the response {column!r} {problem}, so the {family} family has no best fit to it"
    )

"""The cutoffs and error bounds of stability selection against R's stabs."""

import math

import pytest

from distboost.selection.error_bounds import ErrorBound

SIZES = [(100, 20, 50), (100, 5, 50), (5000, 20, 50), (57, 10, 25), (1000, 60, 100)]


@pytest.fixture(scope="module")
def stabs(r):
    solve = r("""
        function(p, B, assumption, ...) {
          sampling <- if (assumption == "none") "MB" else "SS"
          found <- suppressWarnings(stabs::stabsel_parameters(
            p = p, B = B, assumption = assumption, sampling.type = sampling, ...
          ))
          c(found$q, found$cutoff, found$PFER)
        }
    """)
    return lambda bound, **given: tuple(solve(bound.p, bound.pairs, bound.assumption, **given))


@pytest.fixture(params=["none", "unimodal", "r-concave"])
def assumption(request):
    return request.param


def assert_same(control, expected, assumption):
    q, cutoff, pfer = expected
    assert control.q == q
    assert control.cutoff == pytest.approx(cutoff, abs=1e-12)
    # stabs rounds its bound to three digits.
    rounding = 0.5001 * 10 ** (math.floor(math.log10(pfer)) - 2)
    if assumption == "r-concave":
        # Its search ends short of the maximum. The next test has the exact value.
        assert control.pfer >= pfer - rounding
    else:
        assert control.pfer == pytest.approx(pfer, abs=rounding)


@pytest.mark.parametrize(("p", "q", "pairs"), SIZES)
def test_the_r_concave_bound_is_that_of_stabs_once_it_searches_to_the_ends(r, p, q, pairs):
    complete = r("""
        function(p, q, B, t) {
          tail <- stabs:::D
          search <- function(f, lower, upper, maximum, ...) {
            inside <- stats::optimize(f, ..., lower = lower, upper = upper, maximum = TRUE)
            list(objective = max(inside$objective, f(lower, ...), f(upper, ...)))
          }
          environment(tail) <- list2env(list(optimize = search), parent = asNamespace("stabs"))
          p * min(tail((q / p)^2, t - B, B, -1 / 2), tail(q / p, t, 2 * B, -1 / 4))
        }
    """)
    for count in (round(1.2 * pairs), round(1.8 * pairs), 2 * pairs):
        ours = ErrorBound(p, pairs, "r-concave").pfer(q, count / (2 * pairs))
        assert ours == pytest.approx(complete(p, q, pairs, count)[0], rel=1e-6)


@pytest.mark.parametrize(("p", "q", "pairs"), SIZES)
def test_the_bound_for_a_cutoff(stabs, assumption, p, q, pairs):
    bound = ErrorBound(p, pairs, assumption)
    for cutoff in (0.6, 0.75, 0.76, 0.9, 1.0):
        assert_same(bound.solve(q, cutoff, None), stabs(bound, q=q, cutoff=cutoff), assumption)


@pytest.mark.parametrize(("p", "q", "pairs"), SIZES[2:4])
def test_the_cutoff_for_a_bound(stabs, assumption, p, q, pairs):
    bound = ErrorBound(p, pairs, assumption)
    for pfer in (1.05 * q**2 / p, 1.25 * q**2 / p, 3 * q**2 / p):
        assert_same(bound.solve(q, None, pfer), stabs(bound, q=q, PFER=pfer), assumption)


@pytest.mark.parametrize("p", [30, 100])
@pytest.mark.parametrize("cutoff", [0.65, 0.9])
def test_q_for_a_cutoff_and_a_bound(stabs, assumption, p, cutoff):
    bound = ErrorBound(p, 50, assumption)
    assert_same(bound.solve(None, cutoff, 0.7), stabs(bound, cutoff=cutoff, PFER=0.7), assumption)

"""The sizes past which input is refused. The docstring of `distboost.data` lists them."""

MAX_FORMULA_LENGTH = 2_000_000
MAX_NESTING = 50
MAX_TERMS = 200_000
MAX_INTERACTION_ORDER = 10
MAX_KNOTS = 1_000
MAX_DEGREE = 10
MAX_LEVELS = 1_000_000
#: Ctrl-C cannot interrupt the factorisation of a penalised term, so these two keep it to about a
#: second. A centred, constrained or ordered term needs a dense one, whose cost is cubic.
MAX_COEFFICIENTS = 4_000
MAX_DENSE_COEFFICIENTS = 1_000
#: Of a joint fit, whose dense matrices then take some gigabytes, and its steps minutes.
MAX_KEPT_COEFFICIENTS = 10_000
#: Of one model, each with its predictor.
MAX_PARAMETERS = 512
MAX_RESPONSES = 20
MAX_CLASSES = 500
#: A column with more different numbers is a count or a measurement, unless it is declared.
MAX_NUMBER_CLASSES = 150
MAX_BORDERS = 50_000
#: Of a table from `open_plink`, for a method that needs all its variants in memory.
MAX_LOADED_CALLS = 2**30
MAX_DESIGN_BYTES = 32 * 2**30


def check_limit(count: float, limit: int, subject: str, unit: str, advice: str = "") -> None:
    """Refuse a count above its limit."""
    if count > limit:
        message = f"{subject} has {count:,.0f} {unit}; the limit is {limit:,}. {advice}"
        raise ValueError(message.rstrip())

"""The sizes past which input is refused. docs/data.md lists them."""

MAX_FORMULA_LENGTH = 2_000_000
MAX_NESTING = 50
MAX_TERMS = 200_000
MAX_INTERACTION_ORDER = 10
MAX_KNOTS = 1_000
MAX_DEGREE = 10
MAX_LEVELS = 1_000_000
#: A penalised term is solved as a dense system, whose cost is cubic in this.
MAX_COEFFICIENTS = 2_500
MAX_DESIGN_BYTES = 32 * 2**30


def check_limit(count: float, limit: int, subject: str, unit: str, advice: str = "") -> None:
    """Refuse a count above its limit."""
    if count > limit:
        message = f"{subject} has {count:,.0f} {unit}; the limit is {limit:,}. {advice}"
        raise ValueError(message.rstrip())

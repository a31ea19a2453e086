"""The types of cpp/bindings. tests/test_stubs.py keeps the two in step."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from distboost._arrays import Floats

BUILDS: list[str]
BUILD: str
FILE: str
FROZEN: int
LINKED: int
MOST_SPLITS: int

class Likelihood:
    def evaluate(self, response: ArrayLike, eta: ArrayLike) -> tuple[Floats, Floats, Floats]: ...
    def log_likelihood(self, response: ArrayLike, eta: ArrayLike) -> Floats: ...

class Margin(Likelihood):
    def locate(
        self, response: ArrayLike, eta: ArrayLike, normal_score: bool
    ) -> tuple[Floats, Floats]: ...

class ObservedMargin(Likelihood):
    def span(self, response: ArrayLike, eta: ArrayLike) -> tuple[Floats, Floats, Floats]: ...

def observed_margin(
    margin: Margin, range: tuple[float, float, bool, bool, bool], columns: Sequence[int], /
) -> ObservedMargin: ...
def constrained_likelihood(clamped: Likelihood, information: Floats, /) -> Likelihood: ...
def truncated_likelihood(seen: Likelihood, window: Likelihood, /) -> Likelihood: ...
def margin(
    family: str, links: Sequence[str], scales: Sequence[str], bounds: ArrayLike, /
) -> Margin: ...
def ordinal_margin(probit: bool, values: ArrayLike, bounds: ArrayLike, /) -> Margin: ...
def multinomial_margin(symmetric: bool, bounds: ArrayLike, /) -> Margin: ...
def class_log_probabilities(is_ordinal: bool, probit: bool, parameters: ArrayLike, /) -> Floats: ...
def callback_margin(rows: object, has_trials: bool, bounds: ArrayLike, /) -> Margin: ...
def operation_names() -> list[str]: ...
def run_program(
    steps: ArrayLike,
    constants: ArrayLike,
    outputs: ArrayLike,
    registers: int,
    response: ArrayLike,
    eta: ArrayLike,
    /,
) -> tuple[Floats, bool]: ...
def copula_likelihood(
    name: str, margins: Sequence[Margin], reflected: Sequence[bool], bounds: ArrayLike, /
) -> Likelihood: ...
def observed_copula(
    name: str, margins: Sequence[ObservedMargin], reflected: Sequence[bool], bounds: ArrayLike, /
) -> Likelihood: ...
def multivariate_copula(margins: Sequence[ObservedMargin], bounds: ArrayLike, /) -> Likelihood: ...
def gaussian_log_mean_density(responses: int, boxes: ArrayLike, /) -> Floats: ...
def copula_log_mean_density(name: str, rectangles: ArrayLike, /) -> Floats: ...
def copula_conditional_quantile(name: str, table: ArrayLike, /) -> Floats: ...
def correlation_roots(responses: int, partials: ArrayLike, /) -> Floats: ...
def weighted_energy_scores(
    points: Sequence[ArrayLike], y: ArrayLike, weights: ArrayLike, /
) -> Floats: ...
def energy_scores(
    points: Sequence[ArrayLike], y: ArrayLike, shift_weights: ArrayLike, /
) -> Floats: ...
def log_density(family: str, arguments: list[Floats], y: ArrayLike, /) -> Floats: ...
def log_tail(family: str, arguments: list[Floats], y: ArrayLike, upper: bool, /) -> Floats: ...
def logit_of_cdf(family: str, arguments: list[Floats], y: ArrayLike, /) -> Floats: ...
def quantile(family: str, arguments: list[Floats], q: ArrayLike, upper: bool, /) -> Floats: ...
def crps(family: str, arguments: list[Floats], y: ArrayLike, /) -> Floats: ...
def link_ranges() -> dict[str, tuple[float, float]]: ...
def link(name: str, parameters: ArrayLike, /) -> Floats: ...
def inverse_link(name: str, predictors: ArrayLike, /) -> Floats: ...
def fit_constants(
    likelihood: Likelihood,
    response: ArrayLike,
    weights: ArrayLike,
    eta: ArrayLike,
    fixed: ArrayLike,
    precision: float,
    threads: int,
    progress: Callable[[int], object] | None,
) -> tuple[Floats, Floats, float]: ...
def grow_adaptive_trees(
    likelihood: Likelihood,
    response: ArrayLike,
    weights: ArrayLike,
    eta: ArrayLike,
    floor: float,
    inputs: ArrayLike,
    order: ArrayLike,
    plans: Sequence[object],
    turns: Sequence[int],
    limits: Sequence[int],
    threads: int,
    progress: Callable[[int], object] | None,
    /,
) -> list[tuple[int, float, list[tuple[Any, Floats, Floats]]]]: ...
def predict_adaptive_tree(
    parents: Sequence[int],
    weights: ArrayLike,
    values: Sequence[float],
    inputs: ArrayLike,
    threads: int,
    /,
) -> Floats: ...
def evaluate_splines(
    x: ArrayLike, knots: ArrayLike, degree: int, with_values: bool, /
) -> tuple[Any, Floats]: ...
def fit_jointly(
    likelihood: Likelihood,
    response: ArrayLike,
    weights: ArrayLike,
    offsets: ArrayLike,
    plan: dict[str, Any],
    threads: int,
    progress: Callable[[int], object] | None,
) -> dict[str, Any]: ...
def fit_constants_in_parts(
    likelihood: Likelihood,
    parts: Any,
    learners: list[Any],
    position: ArrayLike,
    fixed: ArrayLike,
    precision: float,
) -> tuple[Floats, float]: ...
def predictors_at(part: Any, position: ArrayLike) -> Floats: ...
def answer_messages(
    likelihood: Likelihood,
    part: Any,
    store: Any,
    messages: list[Floats],
    threads: int,
) -> tuple[Floats, float, Any, Floats]: ...
def boost(
    likelihood: Likelihood,
    response: ArrayLike,
    weights: ArrayLike,
    held_out: ArrayLike | None,
    learners: list[Any],
    candidates: list[Any],
    plan: dict[str, Any],
    eta: ArrayLike,
    hessian: ArrayLike,
    threads: int,
    progress: Callable[[int], object] | None,
) -> dict[str, Any]: ...
def robust_risk(values: ArrayLike, weights: ArrayLike, floor: float, /) -> tuple[float, Floats]: ...
def explain_trees(
    forest: object,
    features: Sequence[ArrayLike],
    background: Sequence[ArrayLike],
    ranges: ArrayLike,
    rows: int,
    weights: ArrayLike,
    players: Sequence[int],
    of_pairs: bool,
    seed: int,
    threads: int,
    /,
) -> tuple[float, dict[tuple[int, int], Floats], list[int], bool]: ...
def variant_sums(
    source: object,
    lines: ArrayLike,
    values: ArrayLike,
    digits: ArrayLike,
    with_twos: int,
    threads: int,
    /,
) -> tuple[Floats, Floats, Floats, Floats]: ...
def people_sums(
    source: object,
    lines: ArrayLike,
    people: int,
    slopes: ArrayLike,
    means: ArrayLike,
    threads: int,
    /,
) -> Floats: ...
def pack_calls(calls: ArrayLike, /) -> NDArray[Any]: ...
def predict_trees(
    forest: object,
    features: Sequence[ArrayLike],
    ranges: ArrayLike,
    rows: int,
    parameters: int,
    threads: int,
    /,
) -> Floats: ...

class TreeBooster:
    def __init__(
        self,
        likelihood: Likelihood,
        features: Sequence[ArrayLike],
        ranges: ArrayLike,
        response: ArrayLike,
        weights: ArrayLike,
        eta: ArrayLike,
        order: ArrayLike,
        fold_ends: Sequence[int],
        usable: Sequence[Sequence[int]],
        floor: float,
        held_out_floor: float,
        are_peers: bool,
        seed: int,
        threads: int,
        directions: Sequence[Sequence[int]],
        /,
    ) -> None: ...
    def round(
        self,
        nu: float,
        batch_size: int,
        most_splits: Sequence[int],
        penalty: tuple[float, float, float, float, int, float, float],
        independence: Sequence[float],
        /,
    ) -> list[list[float]]: ...
    def held_out_risk(self) -> float: ...
    def take_trees(self) -> dict[str, Any]: ...

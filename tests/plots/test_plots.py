from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import stats

import distboost as db

PLOTS = [name for name in dir(db.BoostedGAMLSSResults) if name.startswith("plot_")]
OF_FREQUENCIES = ["plot_reliability", "plot_rootogram"]
PLOTS = [name for name in PLOTS if name not in (*OF_FREQUENCIES, "plot_return_levels")]
#: Small steps have no intervals for a forest plot.
PLOTS_AND_FITS = [(name, "joint_pair_fit") for name in PLOTS]
PLOTS_AND_FITS += [(name, "pair_fit") for name in PLOTS if name != "plot_forest"]
PLOTS_AND_FITS += [(name, "binary_fit") for name in OF_FREQUENCIES]
PLOTS_AND_FITS += [("plot_return_levels", "single_fit")]


@pytest.fixture(scope="module")
def single_fit(simulate):
    return db.BoostedGAMLSS.from_formula("y ~ x1", simulate(300)).fit()


@pytest.fixture(scope="module")
def pair_model(simulate):
    data = simulate(300).eval("z = y + x4")
    family = db.Copula("frank", margins=("NO", "NO"))
    return db.BoostedGAMLSS.from_formula("y + z ~ x1 + x2 + g", data, family=family)


@pytest.fixture(scope="module")
def binary_fit(simulate):
    return db.BoostedGAMLSS.from_formula("I(y > 3) ~ x1", simulate(300), "BI").fit()


@pytest.fixture(scope="module")
def pair_fit(pair_model):
    return pair_model.fit(6)


@pytest.fixture(scope="module")
def joint_pair_fit(pair_model):
    return pair_model.fit()


def texts(figure):
    figure.draw_without_rendering()
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


@pytest.mark.filterwarnings("error::distboost.ExtrapolationWarning")
@pytest.mark.parametrize(("name", "fit"), PLOTS_AND_FITS)
def test_each_plot_draws_within_the_axes_that_it_is_given(fit, name, request):
    figure, (left, right) = plt.subplots(1, 2)
    assert getattr(request.getfixturevalue(fit), name)(ax=right) is figure
    assert plt.get_fignums() == [figure.number]
    assert right.has_data()
    assert not left.has_data()
    assert all(ax.get_position().x0 > 0.5 for ax in figure.axes[1:])


@pytest.mark.parametrize(("name", "fit"), PLOTS_AND_FITS)
def test_each_plot_copes_with_a_fit_of_no_terms(fit, name, request):
    options = {} if name == "plot_residuals" else {"ax": plt.subplots()[1]}
    assert texts(getattr(request.getfixturevalue(fit).at(0), name)(**options))


def test_a_list_of_axes_is_filled_and_a_short_one_refused(normal_fit):
    _, axes = plt.subplots(1, 3)
    normal_fit.plot_residuals(kind=["qq", "pit", "coverage"], ax=axes)
    assert [ax.get_ylabel().split()[0] for ax in axes] == ["Quantile", "Density", "Excess"]
    with pytest.raises(ValueError, match="3 panels, but ax has 2"):
        normal_fit.plot_residuals(kind=["qq", "pit", "coverage"], ax=axes[:2])


def test_lines_are_the_numbers_of_the_tables(normal_fit):
    (ax,) = normal_fit.plot_effect("x2", "mu").axes
    assert_allclose(ax.lines[-1].get_xydata(), normal_fit.effect("x2", "mu")[["x2", "effect"]])
    (ax,) = normal_fit.plot_marginal_effect("x1", ("below", 2), by="g").axes
    table = normal_fit.marginal_effect("x1", ("below", 2), by="g")
    for line, name in zip(ax.lines, ax.get_legend().get_texts(), strict=True):
        assert_allclose(line.get_ydata(), table.value[table.g == name.get_text()])
    ax = normal_fit.plot_map("x1", "x2", points=4).axes[0]
    values = normal_fit.map_table("x1", "x2", points=4).value
    assert_allclose(ax.collections[0].get_array().T.ravel(), values)
    (ax,) = normal_fit.plot_contributions(parameter="mu").axes
    bars = normal_fit.contributions().query("parameter == 'mu'")
    assert_allclose([bar.get_width() for bar in ax.patches], bars.risk_reduction)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == bars.term.tolist()
    assert ax.lines[0].get_xdata()[0] == bars.threshold.iloc[0]


def test_centiles_are_drawn_over_their_own_group(normal_fit, normal_data):
    for ax, group in zip(normal_fit.plot_centiles("x1", by="g").axes, "abc", strict=True):
        own = normal_data[normal_data.g == group]
        assert_allclose(np.sort(ax.collections[0].get_offsets()[:, 1]), np.sort(own.y))


@pytest.mark.parametrize("fit", ["pair_fit", "joint_pair_fit", "trees_fit"])
def test_contours_enclose_their_probability(fit, request):
    result = request.getfixturevalue(fit)
    at = {"x1": 0.0, "x2": 0.0, "g": "a"}
    (ax,) = result.plot_density([0.5, 0.9], at=at).axes
    draws = result.get_distribution(pd.DataFrame([at])).rvs((10_000, 1), random_state=0)[:, 0]
    inside = [path.contains_points(draws).mean() for path in ax.collections[0].get_paths()]
    assert_allclose(inside, [0.9, 0.5], atol=0.015)


def test_an_outlier_does_not_flatten_the_worm(normal_fit, normal_data):
    normal_data.loc[0, "y"] = 1e6
    (ax,) = normal_fit.plot_residuals(normal_data, "worm").axes
    assert ax.get_ylim()[1] < 1
    drawn = {line.get_marker(): line for line in ax.lines}
    assert max(drawn["^"].get_xdata()) > max(drawn["."].get_xdata())


@pytest.mark.parametrize(
    ("term", "options"),
    [
        ("bspatial(x1, x2)", {}),
        ("bbs(x2, by=g)", {}),
        ("g:h", {}),
        ("x1:x2:h", {}),
        ("brandom(id)", {}),
        ("x1:x2", {"at": {"x2": [0, 1]}}),
    ],
)
def test_every_shape_of_term_is_drawn_at_its_values(normal_data, term, options):
    data = normal_data.assign(h=normal_data.x3 > 0, id=pd.Categorical(np.arange(400) % 50))
    result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, data).fit(5)
    ax = result.plot_effect(term, points=10, **options).axes[0]
    assert ax.get_title().startswith(term)
    table = result.effect(term, "mu", points=10, **options)
    assert table.effect.nunique() > 2
    if term in ("bspatial(x1, x2)", "x1:x2:h"):
        assert_allclose(ax.collections[0].get_array().T.ravel(), table.effect)
        return
    # The first line marks zero.
    drawn = np.concatenate([line.get_xydata() for line in ax.lines[1:]])
    x = ax.get_xlabel()
    if x in ("x1", "x2"):
        assert_allclose(sorted(map(tuple, drawn)), sorted(zip(table[x], table.effect, strict=True)))
    else:
        # Levels stand in their own order, or if there are many in that of their effects.
        means = table.groupby(x, observed=True).effect.mean()
        expected = means.sort_values() if x == "id" else means
        assert_allclose(pd.Series(drawn[:, 1]).groupby(drawn[:, 0].round()).mean(), expected)
        assert_allclose(np.sort(drawn[:, 1]), np.sort(table.effect))


def test_scattered_locations_and_rasters_with_holes_are_mapped(normal_fit, simulate):
    scattered = simulate(3000)
    raster = (
        scattered.head(60).round(1).assign(x1=lambda d: d.x1.round(), x2=lambda d: d.x2.round())
    )
    for rows, kind in ((scattered.head(50), "Path"), (scattered, "Poly"), (raster, "QuadMesh")):
        image = normal_fit.plot_map("x1", "x2", locations=rows).axes[0].collections[0]
        assert type(image).__name__.startswith(kind)
        assert np.ma.median(image.get_array()) == pytest.approx(3.3, abs=1)


def test_users_text_stays_text(normal_data):
    names = ["<script>", "a_b & 5%", "$\\oops$", "_hidden"]
    data = pd.DataFrame({
        "$y^$": normal_data.y, "_$x^$": normal_data.x1, "$z^$": normal_data.x2,
        "$g^$": np.resize(names, 400),
    })  # fmt: skip
    result = db.BoostedGAMLSS.from_formula("`$y^$` ~ .", data).fit(40)
    lines = result.plot_marginal_effect("_$x^$", by="$g^$")
    assert {text.get_text() for text in lines.axes[0].get_legend().get_texts()} == set(names)
    figures = [
        lines,
        result.plot_effect(["$g^$", "_$x^$"], "mu"),
        result.plot_residuals(kind="qq", by="$g^$"),
        result.plot_manhattan({"_$x^$": ("$c^$", 1)}, "mu"),
        result.plot_paths("mu"),
        result.plot_contributions(parameter="mu"),
        result.plot_importance(),
        result.plot_map(points=5),
        result.plot_centiles(),
    ]
    for figure in figures:
        with_dollars = [text for text in texts(figure) if "$" in text.get_text()]
        assert with_dollars
        assert not any(text.get_parse_math() for text in with_dollars)


@pytest.mark.parametrize(
    "name", ["plot_contributions", "plot_importance", "plot_manhattan", "plot_paths"]
)
def test_labels_do_not_overlap_with_a_thousand_terms(name):
    data, _ = db.datasets.make_biobank(300, 1000)
    data = data.rename(columns=lambda column: column.replace("snp", "a_variant_with_a_long_name_"))
    result = db.BoostedGAMLSS.from_formula({"mu": "ldl ~ . - hdl"}, data).fit(300)
    assert len(result.selected["mu"]) > 100
    figure = getattr(result, name)(**({} if name == "plot_importance" else {"parameter": "mu"}))
    boxes = [t.get_window_extent() for t in set(texts(figure)) if "variant" in t.get_text()]
    assert len(boxes) > 1
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)


def test_a_refused_plot_leaves_no_figure(normal_fit):
    with pytest.raises(ValueError, match="two responses"):
        normal_fit.plot_density()
    with pytest.raises(ValueError, match="has levels"):
        normal_fit.plot_centiles("g")
    assert not plt.get_fignums()


@pytest.fixture(scope="module")
def trees_fit(pair_fit, simulate):
    data = simulate(300).eval("z = y + x4")
    return db.BoostedSoftTrees.from_formula("y + z ~ x1 + x2 + g", data, pair_fit.family).fit(3)


def test_the_curves_and_maps_of_trees_are_their_predictions(trees_fit):
    at = {"x2": 0.3, "g": "b"}
    x, drawn = trees_fit.plot_marginal_effect("x1", "mu1", at=at).axes[0].lines[0].get_data()
    assert np.ptp(drawn) > 0.1
    assert_allclose(drawn, trees_fit.predict({"x1": x, **at}, "mu1"))
    x, drawn = trees_fit.plot_centiles("x1", [90], at=at, response="y").axes[0].lines[0].get_data()
    params = trees_fit.predict({"x1": x, **at}, "params")
    assert_allclose(drawn, stats.norm.ppf(0.9, params.mu1, params.sigma1))
    places = pd.DataFrame({"x1": [-0.5, 0, 0.5], "x2": [0.2, -0.7, 0.6], "g": "b"})
    (dots,) = trees_fit.plot_map("x1", "x2", "mu1", locations=places).axes[0].collections
    assert_allclose(dots.get_offsets(), places[["x1", "x2"]])
    assert_allclose(dots.get_array(), trees_fit.predict(places, "mu1"))
    (ax,) = trees_fit.plot_effect("x1", "mu1").axes
    assert_allclose(ax.lines[-1].get_xydata(), trees_fit.effect("x1", "mu1")[["x1", "effect"]])


def test_the_risk_gains_and_residuals_of_trees_are_drawn_at_their_values(trees_fit):
    # A round updates all five parameters.
    assert_allclose(trees_fit.plot_risk().axes[0].lines[0].get_ydata(), trees_fit.risk[::5] / 300)
    gains = trees_fit.importance().query("term != '1'")
    totals = gains.groupby("term").risk_reduction.sum().sort_values(ascending=False)
    (ax,) = trees_fit.plot_importance().axes
    assert_allclose([bar.get_x() + bar.get_width() for bar in ax.containers[-1]], totals)
    (ax,) = trees_fit.plot_contributions(parameter="mu1").axes
    bars = trees_fit.contributions().query("parameter == 'mu1'")
    assert_allclose([bar.get_width() for bar in ax.patches], bars.risk_reduction)
    ax = trees_fit.plot_residuals(kind="qq").axes[0]
    (points,) = (line for line in ax.lines if line.get_marker() == ".")
    assert_allclose(points.get_ydata(), np.sort(trees_fit.quantile_residuals().iloc[:, 0]))


def test_importance_stacks_each_terms_contributions(normal_fit):
    (ax,) = normal_fit.plot_importance(top=3).axes
    totals = normal_fit.importance().groupby("term").risk_reduction.sum().nlargest(3)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == totals.index.tolist()
    assert_allclose([bar.get_x() + bar.get_width() for bar in ax.containers[-1]], totals)


def test_centiles_of_one_level_are_drawn_over_its_rows(normal_fit, normal_data):
    (ax,) = normal_fit.plot_centiles("x1", at={"g": "b", "x2": 0}).axes
    assert_allclose(
        ax.collections[0].get_offsets().sum(0), normal_data.query("g == 'b'")[["x1", "y"]].sum()
    )


def test_the_rug_marks_a_lone_row(normal_data):
    normal_data.loc[0, "x1"] = 10
    result = db.BoostedGAMLSS.from_formula("y ~ x1", normal_data).fit(5)
    (rug,) = result.plot_effect("x1", "mu").axes[0].collections
    ticks = np.array(rug.get_segments())[:, 0, 0]
    assert_allclose(ticks[ticks > 1.1], [10], atol=0.02)


def test_bands_are_called_shrunken_and_never_a_confidence_or_prediction_interval(normal_fit):
    options = {"bootstrap": normal_fit.bootstrap(5), "alpha": 0.2, "points": 5}
    for figure in (
        normal_fit.plot_effect("x2", "mu", **options),
        normal_fit.plot_marginal_effect("x2", **options),
    ):
        words = " ".join(text.get_text() for text in texts(figure))
        assert "80% bootstrap bands of the shrunken estimate" in words
        assert "interval" not in words


def test_plink_positions_reach_the_manhattan_plot(tmp_path):
    calls = np.random.default_rng(0).binomial(2, 0.4, (200, 4)).astype(np.int8)
    ids = [f"P{i}" for i in range(200)]
    loci = {"chromosome": ["X", "10", "2", "2"], "bp_position": [5, 9, 7_000_000, 1_000_000]}
    to_bed(tmp_path / "cohort.bed", calls, {"iid": ids, "sid": list("abcd"), **loci})
    y = calls @ [1, 2, 3, 4] + np.random.default_rng(1).normal(size=200)
    data = db.read_plink(tmp_path / "cohort", pd.DataFrame({"IID": ids, "y": y}))
    result = db.BoostedGAMLSS.from_formula({"mu": "y ~ ."}, data).fit(60)
    (ax,) = result.plot_manhattan().axes
    assert [tick.get_text() for tick in ax.get_xticklabels()][:2] == ["2", "10"]
    x, height = ax.collections[0].get_offsets().T
    assert_allclose(height[np.argsort(x)], result.params[["mu-d", "mu-c", "mu-b", "mu-a"]])
    (ax,) = db.BoostedGAMLSS.from_formula({"mu": "y ~ c + d"}, data).fit(9).plot_manhattan().axes
    assert ax.get_xlabel() == "Chromosome 2 (Mb)"
    assert_allclose(ax.collections[0].get_offsets()[:, 0], [1, 7])


@pytest.mark.parametrize("fit", ["pair_fit", "joint_pair_fit", "trees_fit"])
def test_a_loaded_result_has_the_same_tables_and_says_what_needs_rows(fit, request, tmp_path):
    result = request.getfixturevalue(fit).deselect()
    result.save(tmp_path / "model")
    loaded = db.load(tmp_path / "model")
    small = {"points": 10}
    tables = {
        "risk_table": {}, "contributions": {}, "coefficient_paths": {}, "manhattan_table": {},
        "effect": {"term": "x1"}, "marginal_effect": {"x": "x1", "by": "g"},
        "map_table": small, "centiles": small, "density_table": small,
    }  # fmt: skip
    for name in filter(lambda name: hasattr(result, name), tables):
        before, after = (getattr(each, name)(**tables[name]) for each in (result, loaded))
        pd.testing.assert_frame_equal(before, after)
    for figure in (
        loaded.plot_effect("x1", "mu1", interval=None),
        loaded.plot_marginal_effect("x1", "mu1", interval=None),
        loaded.plot_centiles("x1", [50], response="y"),
    ):
        assert figure.axes[0].lines
        assert not figure.axes[0].collections, "the rows are not in the file"
    with pytest.raises(ValueError, match="needs the training rows"):
        loaded.plot_residuals()


def test_a_single_soft_tree_has_a_risk_for_each_step_and_its_effects(simulate):
    result = db.SoftTree.from_formula("y ~ x1 + x2", simulate(200)).fit(3)
    training = result.plot_risk().axes[0].lines[0].get_ydata()
    assert len(training) == result.mstop + 1
    assert training[-1] == pytest.approx(result.risk[-1] / 200)
    (ax,) = result.plot_marginal_effect("x1").axes
    assert np.ptp(ax.lines[0].get_ydata()) == pytest.approx(4, abs=1)


def test_a_mean_that_does_not_exist_is_noted(normal_data):
    data = normal_data.assign(y=np.random.default_rng(0).standard_t(0.5, 400))
    result = db.BoostedGAMLSS.from_formula("y ~ x1", data, family="TF").fit(2)
    for figure in (result.plot_marginal_effect("x1"), result.plot_centiles("x1", [50, "mean"])):
        assert any("no finite" in text.get_text() for text in texts(figure))


def test_a_joint_fit_is_drawn_by_term(joint_fit):
    (ax,) = joint_fit.plot_risk().axes
    names = [tick.get_text() for tick in ax.get_xticklabels()]
    assert names == ["constants", *joint_fit.path.term]
    assert_allclose(ax.lines[0].get_ydata(), joint_fit.risk / 400)
    assert_allclose(ax.lines[1].get_ydata(), joint_fit.held_out_risk)
    (ax,) = joint_fit.plot_paths("sigma").axes
    entry = 1 + joint_fit.path.query("parameter == 'sigma' and term == 'x3'").index.item()
    (line,) = ax.collections[0].get_segments()
    assert_allclose(line[2:], [[x, joint_fit.params["sigma-x3"]] for x in (entry, len(names))])


def test_the_level_that_a_difference_is_taken_from_is_named(normal_data):
    result = db.BoostedGAMLSS.from_formula("y ~ bbs(x2) + bbs(x2, by=g)", normal_data)
    (ax,) = result.fit(select=False).plot_effect("bbs(x2, by=g)", "mu").axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a (reference)", "b", "c"]


def test_all_terms_are_drawn_or_the_figure_says_how_many_are_not():
    def fit(count):
        data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, count + 1))).add_prefix("x")
        formula = {"mu": "x0 ~ ."}
        return db.BoostedGAMLSS.from_formula(formula, data).fit(select=False)

    figure = fit(14).plot_effect(points=2)
    assert {ax.get_title() for ax in figure.axes} == {f"x{j}" for j in range(1, 15)}
    assert not figure.get_supxlabel()
    assert "24 most useful of 25 terms" in fit(25).plot_effect(points=2).get_supxlabel()
    assert "2 most useful of 3 terms" in fit(3).plot_effect(ax=plt.subplots(2)[1]).get_supxlabel()
    assert "6 most useful of 7 covariates" in fit(7).plot_marginal_effect().get_supxlabel()


def test_labels_give_the_words_of_effects_and_maps(joint_pair_fit):
    fit, labels = joint_pair_fit, {"y": "LDL", "x1": "Age", "x2": "$BMI", "g": "Arm", "a": "Sham"}

    def texts(figure):
        return {text.get_text() for text in figure.findobj(Text)}

    effects = texts(fit.plot_effect(["x1", "g"], "mu1", labels=labels))
    assert {"Age", "Arm", "Sham", "Effect on LDL, mean"} <= effects
    asked = ["mean", "mu1", ("above", (1, 2))]
    curves = texts(fit.plot_marginal_effect("x1", asked, by="g", points=3, labels=labels))
    assert {"Age", "Arm", "Sham", "Mean of LDL", "LDL, mean", "Pr(LDL > 1, z > 2)"} <= curves
    places = texts(fit.plot_map("x1", "x2", points=3, labels=labels | {"Mean of z": "HDL"}))
    assert {"Age", "$BMI", "Mean of LDL", "HDL"} <= places
    assert (effects | curves | places).isdisjoint(labels)

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import distboost as db


@pytest.fixture(scope="module")
def children():
    rng, n = np.random.default_rng(0), 500
    data = pd.DataFrame({"age": rng.uniform(0, 10, n), "sex": rng.choice(["boy", "girl"], n)})
    median = (10 + 2 * data.age) * np.where(data.sex == "boy", 1.1, 1)
    return data.assign(weight=db.family("BCCG")(median, 0.1, -1).rvs(random_state=rng))


@pytest.fixture(scope="module")
def lms(children):
    return db.BoostedGAMLSS.from_formula("weight ~ bbs(age) + sex", children, family="BCCGo").fit()


def test_the_printed_l_m_and_s_give_the_printed_centiles(lms):
    table = lms.centile_table("age", [3, 97], parameters=True, by="sex", labels={"girl": "Girls"})
    assert table.cells.columns.tolist() == ["age", "L", "M", "S", "3%", "97%"]
    start = table.cells.age.tolist().index("weight, Girls")
    age, power, median, spread, _, top = table.cells[start + 1 :].to_numpy(float).T
    assert age.tolist() == list(range(11))
    assert top == pytest.approx(
        median * (1 + power * spread * stats.norm.ppf(0.97)) ** (1 / power), abs=0.06
    )
    assert median == pytest.approx(10 + 2 * age, rel=0.06)


def test_z_scores_have_their_intervals_and_the_note_names_what_is_held(lms):
    at = {"age": [2, 5], "sex": "girl"}
    table = lms.centile_table("age", z_scores=[-2, 0], at=at, interval="pointwise", digits=2)
    rows = pd.DataFrame(at)
    assert lms.quantile_residuals(
        rows.assign(weight=table.frame["-2 SD"])
    ).tolist() == pytest.approx([-2, -2])
    median = lms.get_prediction(rows, which="median").summary_frame().iloc[1]
    assert (
        table.cells["Median"][2]
        == f"{median.predicted:.2f} ({median.ci_lower:.2f} to {median.ci_upper:.2f})"
    )
    assert table.notes[-1] == "Held still: sex, girl."
    with pytest.raises(ValueError, match="z_scores must"):
        lms.centile_table("age", z_scores=[3, 97])


def test_a_reference_from_repeated_measures_is_that_of_all_children():
    rng, child = np.random.default_rng(0), np.arange(1200) // 4
    data = pd.DataFrame({"child": child, "age": rng.uniform(0, 10, 1200)})
    data["height"] = rng.normal(80 + 6 * data.age + rng.normal(0, 4, 300)[child], 1)
    result = db.BoostedGAMLSS.from_formula({"mu": "height ~ age + brandom(child)"}, data).fit()
    table = result.centile_table("age", z_scores=[-2, 2], at={"age": 5})
    assert table.frame.iloc[0, 2:].tolist() == pytest.approx([101.75, 118.25], abs=1)
    assert "child" not in table.as_text()
    one = result.centiles("age", [2.3, 97.7], at={"age": 5, "child": 7})
    assert np.ptp(one.iloc[0, 2:].to_numpy(float)) == pytest.approx(4, abs=0.4)


def test_trees_counts_and_pairs_have_tables(children):
    counts = children.assign(weight=children.weight.round())
    trees = db.BoostedSoftTrees.from_formula("weight ~ age", counts, family="PO").fit(5)
    assert trees.centile_table().cells["50%"][1:].str.fullmatch(r"\d+").all()
    pairs = children.assign(height=np.random.default_rng(1).normal(80 + 6 * children.age, 5))
    family = db.Copula("gaussian", margins=("BCCGo", "NO"))
    both = db.BoostedGAMLSS.from_formula("weight + height ~ age", pairs, family=family).fit()
    cells = both.centile_table("age", [50], at={"age": 5}, parameters=True).cells.to_numpy()
    assert cells[4].tolist() == ["age", "Mean", "Standard deviation", "50%", ""]
    assert cells[5, 1:4].astype(float) == pytest.approx([110, 5, 110], abs=1)


def test_a_chart_draws_the_bands_under_the_users_words(lms):
    labels = {"age": "Age, $years", "boy": "Boys"}
    options = {"z_scores": [-2, 2], "by": "sex", "interval": "pointwise"}
    figure = lms.plot_centiles("age", labels=labels, **options)
    figure.canvas.draw()
    boys, table = figure.axes[0], lms.centile_table("age", at={"age": 5}, **options).frame
    assert (boys.get_title(), boys.get_xlabel(), len(boys.lines)) == ("Boys", "Age, $years", 2)
    band = boys.collections[-1].get_paths()[0]
    lower, upper = table.loc[0, ["+2 SD lower", "+2 SD upper"]]
    inside = band.contains_points([(5, y) for y in (lower - 0.05, lower + 0.05, upper + 0.05)])
    assert inside.tolist() == [False, True, False]


def test_any_frame_can_be_printed():
    frame = pd.DataFrame({
        "arm": ["b", None], "week": [4.0, 8.0], "estimate": [-0.5, 1.25], "lower": [-1.0, np.nan],
        "upper": [-0.001, np.nan], "pvalue": [1e-9, np.nan], "share": [0.12345, np.nan],
    })  # fmt: skip
    cells = db.JournalTable.from_frame(frame, labels={"b": "Drug", "arm": "Arm"}).cells
    assert cells.columns.tolist() == ["Arm", "week", "estimate", "P", "share"]
    assert cells.to_numpy().tolist() == [
        ["Drug", "4", "-0.50 (-1.00 to 0.00)", "<0.001", "0.123"],
        ["", "8", "1.25 (no interval)", "", ""],
    ]

"""A mistake in a formula or a map is named, with the right remedy or none."""

import io

import pandas as pd
import polars as pl
import pytest

import distboost as db


@pytest.mark.parametrize(
    ("formula", "hint"),
    [
        ("y ~ Surv(x, k)", "a whole response"),
        ("y ~ sqr(x)", "Did you mean 'sqrt'"),
        ("y ~ spline(x)", "The functions are"),
        ("y ~ month(x)", r"\.dt\.month"),
    ],
)
def test_an_unknown_function(read, formula, hint):
    with pytest.raises(ValueError, match=hint) as caught:
        read(formula)
    assert "square" not in str(caught.value)


@pytest.mark.parametrize(
    "form", [lambda d: d, pl.from_pandas, lambda d: [tuple(d), *d.itertuples(index=False)]]
)
@pytest.mark.parametrize(
    ("row", "message"),
    [("A,c", "regions 'A' and 'a', which differ only in case"), ("from,to", "header 'from', 'to'")],
)
def test_a_map_is_checked_as_a_column_is(read, form, row, message):
    pairs = pd.read_csv(io.StringIO(f"from,to\na,b\n{row}\nb,c\n"))
    with pytest.raises(ValueError, match=message):
        read("y ~ bmrf(g, bnd=pairs)", context={"pairs": form(pairs)})


@pytest.mark.parametrize("right", ["relevel(g, 'b')", "C(g, Treatment('b'))"])
def test_the_advice_on_a_reference_level_works_as_it_stands(table, right):
    data = table[table.g != "c"]
    with pytest.raises(ValueError, match="list it first") as error:
        db.BoostedGAMLSS.from_formula(f"y ~ {right}", data)
    term = str(error.value).rpartition(": ")[2].removesuffix(".")
    result = db.BoostedGAMLSS.from_formula({"mu": f"y ~ {term}"}, data).fit(select=False)
    means = data.groupby("g").y.mean()
    assert term.startswith("C(")
    assert result.params[f"mu-{term}[a]"] == pytest.approx(means["a"] - means["b"])

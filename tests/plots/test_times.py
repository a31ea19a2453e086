"""Dates, durations and times of day in tables and on axes."""

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import distboost as db

START = pd.Timestamp("2019-01-01")
KINDS = {
    "date": lambda days: START + pd.to_timedelta(days, "D"),
    "instant": lambda days: (START + pd.to_timedelta(days, "D")).dt.tz_localize("Asia/Tokyo"),
    "duration": lambda days: pd.to_timedelta(days, "D"),
    "time": lambda days: (START + pd.to_timedelta(days, "min")).dt.time,
}
#: Where day 0 and day 1,000 lie on the axis, and the axis' name.
AXES = {
    "date": (mdates.date2num(START) + np.array([0, 1000]), "t"),
    "instant": (mdates.date2num(START) + np.array([0, 1000]) - 9 / 24, "t"),
    "duration": ([0, 1000], "t (days)"),
    "time": ([0, 1000 / 60], "t (hour of the day)"),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request, simulate):
    data = simulate()
    days = (1000 * (data.x2 - data.x2.min()) / np.ptp(data.x2)).round()
    data["t"] = KINDS[request.param](days)
    formula = {"mu": "y ~ x1 + bbs(t) + x4:t"}
    return request.param, data, db.BoostedGAMLSS.from_formula(formula, data).fit(select=False)


def test_tables_hold_the_columns_own_kind_of_value(case):
    _, data, result = case
    for table in (result.effect("bbs(t)"), result.marginal_effect("t"), result.centiles("t")):
        assert table.t.iloc[[0, -1]].tolist() == [data.t.min(), data.t.max()]
    rows = data.head(3).sort_values("t").assign(x1=0.0, x4=0.5)
    for given in (rows.t, rows.t.to_numpy(), rows.t.astype(str).tolist()):
        table = result.marginal_effect("t", at={"t": given, "x1": 0, "x4": 0.5})
        assert table.t.tolist() == rows.t.tolist()
        assert_allclose(table.value, result.predict(rows))
    assert result.effect("bbs(t)", data=rows).t.tolist() == rows.t.tolist()


def test_curves_and_maps_have_a_time_axis(case):
    kind, _, result = case
    ends, name = AXES[kind]
    curves = (
        result.plot_effect("bbs(t)"),
        result.plot_marginal_effect("t"),
        result.plot_centiles("t"),
    )
    for figure in curves:
        assert_allclose(figure.axes[0].lines[-1].get_xdata()[[0, -1]], ends, rtol=1e-12)
    rug = np.array(curves[0].axes[0].collections[-1].get_segments())[:, 0, 0]
    points = curves[2].axes[0].collections[0].get_offsets()[:, 0]
    for x in (rug, points):
        assert_allclose([x.min(), x.max()], ends, atol=np.ptp(ends) / 400)
    for figure in (*curves, result.plot_map("t", "x1", points=9)):
        figure.draw_without_rendering()
        assert figure.axes[0].get_xlabel() == name
        ticks = [tick.get_text() for tick in figure.axes[0].get_xticklabels()]
        assert ("2020" in ticks) == (kind in ("date", "instant"))


def test_groups_are_named_by_their_dates(case):
    _, data, result = case
    first = str(data.t.min()).removesuffix(" 00:00:00")
    legend = result.plot_marginal_effect("x1", by="t").axes[0].get_legend()
    assert legend.get_texts()[0].get_text() == first
    assert result.residual_table(by="t").t[0].startswith(f"{first} to ")
    panels = result.plot_centiles("x1", by="t").axes
    assert sum(len(ax.collections[0].get_offsets()) for ax in panels) == len(data)
    assert result.plot_effect("x4:t", bootstrap=result.bootstrap(3), points=9).axes[0].has_data()

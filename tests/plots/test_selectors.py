import numpy as np


def test_the_stability_plot_has_a_bar_for_each_chosen_term(normal_model):
    stable = normal_model.stability_selection(q=5, cutoff=0.9, n=10)
    table = stable.frequencies.query("frequency > 0")
    for panel, name in zip(stable.plot().axes, ["mu", "sigma"], strict=True):
        lengths = [bar.get_width() for bar in panel.patches]
        np.testing.assert_allclose(lengths, table.frequency[table.parameter == name])


def test_the_deselection_path_is_drawn_from_its_table(normal_fit):
    table = normal_fit.deselection_path(cv=2)
    for figure in (normal_fit.plot_deselection_path(table), normal_fit.plot_deselection_path(cv=2)):
        for panel, column in zip(figure.axes, ["terms", "held_out_risk"], strict=True):
            np.testing.assert_array_equal(panel.lines[0].get_xydata(), table[["tau", column]])

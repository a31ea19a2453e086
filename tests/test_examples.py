"""Runs each file in docs/examples at its small size, as a script."""

import contextlib
import io
import re
import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def run_script(name, *arguments):
    printed, figures, save = io.StringIO(), {}, Figure.savefig

    def save_and_keep(figure, path, **options):
        figures[Path(path).stem.removeprefix(f"{name}-")] = figure
        save(figure, path, **options)

    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(printed):
        patch.setattr("sys.argv", [name, "--small", *arguments])
        patch.setattr(Figure, "savefig", save_and_keep)
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    return printed.getvalue(), figures


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    @cache
    def run(name):
        folder = tmp_path_factory.mktemp(name) / "figures"
        printed, figures = run_script(name, "--output", str(folder))
        return SimpleNamespace(printed=printed, figures=figures, folder=folder)

    return run


def rows(printed, label):
    """The numbers in each printed line that starts with the label."""
    return np.array([line.split() for line in re.findall(rf"^{label} +(.*)", printed, re.M)], float)


def words(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_each_example_prints_numbers_and_saves_whole_figures(example, name):
    run = example(name)
    assert re.search(r"\d\.\d", run.printed)
    assert not re.search(r"\b(nan|inf)\b", run.printed, re.I)
    files = list(run.folder.glob("*.png"))
    assert len(files) == len(run.figures) > 0
    for file in files:
        pixels = plt.imread(file)[..., :3]
        assert (np.ptp(pixels, axis=2) > 0.2).any(), f"{file.name} has no data drawn in colour"
        edges = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
        assert (edges == 1).all(), f"{file.name} is clipped"


def test_nothing_is_drawn_without_a_folder(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_script("genotypes") == (example("genotypes").printed, {})
    assert not list(tmp_path.iterdir())


def test_cholesterol(example):
    run = example("cholesterol")
    constant, full, sparse = (
        rows(run.printed, name)[0] for name in ("constant", "full", "deselected")
    )
    assert 0 == constant[0] < sparse[0] < full[0]
    assert max(full[1], sparse[1]) < constant[1]
    assert re.search(r"[\d.]+% predicted, [\d.]+% observed", run.printed)
    assert re.search(r"\nHDL, median +Ratio.*\n.*\n.*\n +Ever +0\.9\d+ \(", run.printed)
    assert len(list(run.folder.glob("*.tex"))) == 2
    expected = {
        "contributions": "Threshold", "forest": "Non-HDL, median", "effects": "HDL, log median",
        "dependence": "Kendall's tau", "density": "95%", "residuals": "hdl | non_hdl",
    }  # fmt: skip
    assert run.figures.keys() == expected.keys()
    assert all(text in words(run.figures[name]) for name, text in expected.items())


def test_genotypes(example):
    run = example("genotypes")
    assert "Simulated" in run.printed
    assert all("Simulated" in figure.get_suptitle() for figure in run.figures.values())
    boosted, sparse = rows(run.printed, "boosted")[0], rows(run.printed, "deselected")[0]
    assert 0 < sparse[:5].sum() < boosted[:5].sum()
    assert sparse[5] < rows(run.printed, "constant")[0, 5]
    panels = run.figures["manhattan"].axes
    assert panels[-1].get_xlabel() == "Chromosome"
    dots = [[len(stage.get_offsets()) for stage in panel.collections] for panel in panels]
    assert np.array_equal(np.transpose(dots), [boosted[:5], sparse[:5]])


def test_growth(example):
    run = example("growth")
    assert "Simulated" in run.printed
    assert all("Simulated" in figure.get_suptitle() for figure in run.figures.values())
    error = {
        name: np.abs(rows(run.printed, name) - [3, 15, 50, 85, 97]).max()
        for name in ("ordinary", "LMS", "trees")
    }
    # Among some 300 children, a share has a standard error of up to 3 points.
    assert max(error["LMS"], error["trees"]) < 9 < error["ordinary"]
    assert float(re.search(r"true centiles: ([\d.]+)%", run.printed)[1]) < 5
    assert [len(panel.lines) for panel in run.figures["centiles"].axes] == [5, 5]
    assert {text.get_text() for text in run.figures["trees"].axes[0].texts} == {"5%", "mean", "95%"}
    assert len(run.figures["worms-lms"].axes) == 4


def test_trial(example):
    run = example("trial")
    assert run.printed.count("Simulated") == 2
    assert all("Simulated" in figure.get_suptitle() for figure in run.figures.values())
    interval = r" +\S+ \((\S+) to (\S+)\)"
    for line, truth in ((r"mean \(mmHg\) +12", -8), (r"(?s:standard deviation.*?)Drug", 0.75)):
        lower, upper = map(float, re.search(line + interval, run.printed).groups())
        assert lower < truth < upper
    assert {file.suffix for file in run.folder.iterdir()} == {".png", ".tex", ".html"}


def test_anaemia(example):
    run = example("anaemia")
    assert "Simulated" in run.printed
    assert all("Simulated" in figure.get_suptitle() for figure in run.figures.values())
    assert run.figures.keys() == {"residuals", "batches", "contributions", "map", "countries"}
    assert min(rows(run.printed, name)[0, 2] for name in ("SEP3", "paper", "additive")) > 0.1
    fifths = np.array(re.search(r"paper's run: (.*)", run.printed)[1].split(), float)
    assert abs(fifths[4] - fifths[3]) < (fifths[1] - fifths[0]) / 3
    assert rows(run.printed, "South-east")[0, 0] < rows(run.printed, "North-west")[0, 0]


def test_eyes(example):
    printed = example("eyes").printed
    assert rows(printed, "frailty")[0, 1] < rows(printed, "independence")[0, 1] - 10
    alone, after_loss, beside_sight = (
        rows(printed, label)[0, 0]
        for label in (
            "treated eye keeps vision",
            "if the other was lost at one year",
            "if the other keeps it",
        )
    )
    assert after_loss < alone < beside_sight


def test_diabetes(example):
    printed = example("diabetes").printed
    assert rows(printed, "gumbel")[0, 0] < rows(printed, "independence")[0, 0] - 0.05
    assert rows(printed, "with HbA1c")[0, 0] < 0.8 * rows(printed, "covariates")[0, 0]
    without, diagnosed = map(
        float, re.search(r"is (\S+)% without .* and (\S+)% with", printed).groups()
    )
    assert without < 6 < diagnosed

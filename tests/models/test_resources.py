"""What a fit costs in work and memory, and that it can be interrupted."""

import signal
import subprocess
import sys
import tracemalloc

import numpy as np

import distboost as db

ENDLESS_FITS = """
import signal, threading
import distboost as db
signal.signal(signal.SIGINT, signal.default_int_handler)
data, _ = db.datasets.make_friedman(50_000)
try:
    db.BoostedGAMLSS(data.to_numpy()[:, :3], data.to_numpy())
except ValueError:
    print("refused", flush=True)
additive = db.BoostedGAMLSS.from_formula("y ~ bbs(.)", data)
trees = db.BoostedSoftTrees.from_formula("y ~ .", data)
for fit in (
    lambda: additive.fit(10_000_000, step="fixed", nu=1e-5, progress=False),
    lambda: additive.fit(step="fixed", nu=1e-5, progress=False),
    lambda: trees.fit(1_000_000, progress=False),
    lambda: db.SoftTree.from_formula("y ~ .", data).fit(n_trees=1000, progress=False),
):
    threading.Timer(0.5, print, ["running"], {"flush": True}).start()
    try:
        fit()
    except KeyboardInterrupt:
        print("interrupted", flush=True)
"""


def test_a_wrong_shape_and_ctrl_c_raise_in_python():
    # The timer's thread can only print if the fit has released the GIL.
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FITS], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"refused\n"
            for _ in range(4):
                assert child.stdout.readline() == b"running\n"
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == b"interrupted\n"
            assert child.wait() == 0
        finally:
            child.kill()


def test_late_steps_cost_what_early_ones_do(booster, normal_data):
    rows_seen = []

    def logpdf(y, mu, sigma):
        rows_seen.append(len(y))
        return -np.log(sigma) - ((y - mu) / sigma) ** 2 / 2

    family = db.CustomFamily(logpdf, {"mu": "identity", "sigma": "log"})
    model = booster.from_formula("y ~ .", normal_data, family)
    options = {"batch_size": 100} if booster is db.BoostedSoftTrees else {}

    def work(mstop):
        rows_seen.clear()
        assert model.fit(mstop, nu=0.02, **options).mstop == mstop
        return sum(rows_seen)

    assert work(220) - work(200) < 1.5 * (work(30) - work(10))


def test_folds_share_one_design():
    data, _ = db.datasets.make_copula_study(1000, 60)
    model = db.BoostedGAMLSS.from_formula("y1 ~ bbs(. - y2)", data, "LOGNO")

    def peak(folds):
        tracemalloc.start()
        try:
            model.fit(2, cv=folds)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # What only a first fit allocates, such as imports, must not count.
    model.fit(1, cv=2)
    assert peak(12) < 1.3 * peak(2)

"""Comparisons that several tests share, and ways to read a page without a browser."""

import base64
import html
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import bayeslin
from bayeslin.core.fit import Fit, Settings
from bayeslin.grading.analysis import analyse
from bayeslin.grading.run import run_comparison
from bayeslin.methods.table import METHODS
from bayeslin.posteriors.draws import Draws
from bayeslin.report.comparison_page import comparison_page
from tests import zoo

HOSTILE = ["<b>bold</b>", "$x$ [red]", "long" * 40 + "血圧"]
EVENT = "[/red]<i>$\\nope$\x1b[31m"


def checked(formula, data, **options):
    return bayeslin.check(formula, data, seed=1, ess=2500, **options)._comparison


@cache
def challenger():
    return bayeslin.check("fail ~ temperature", bayeslin.dataset("challenger"), seed=1)._comparison


@cache
def of_case(name, methods=None):
    formula, options = zoo.CASES[name]
    return checked(formula, zoo.frame(), methods=methods, **options)


@cache
def hostile():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)) * [1e6, 1, 1], columns=HOSTILE)
    frame["y"] = np.where(2e-6 * frame[HOSTILE[0]] + rng.logistic(size=60) > 1, EVENT, "<script>")
    return checked("y ~ .", frame, event=EVENT, methods="laplace,ep")


def against(monkeypatch, name, fit, model, methods):
    """A comparison whose reference is a given fit, so that any trouble can be planted in it."""
    monkeypatch.setitem(
        METHODS, name, replace(METHODS[name], run=lambda *given: fit, with_groups=lambda *given: fit)
    )
    return run_comparison(model, name, methods, {}, Settings(1))


def chains_of(points, doubts=()):
    """Independent draws dressed as four chains."""
    found = {
        "rhat_max": 1.3 if doubts else 1.001,
        "ess_min": 4e3,
        "ess_tail_min": 4e3,
        "divergences": 0,
        "bfmi_min": 1.0,
    }
    found |= {"chains": 4, "draws": len(points), "target_accept": 0.8, "warmup": 150}
    return Fit(Draws.unweighted(points, 4), converged=not doubts, diagnostics=found, doubts=doubts)


def page_of(comparison):
    return comparison_page(analyse(comparison))


def text_of(page):
    body = page[page.index("<body>") :]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def images_of(page):
    return [base64.b64decode(code).decode() for code in re.findall(r'base64,([^"]*)"', page)]


def figures_of(page):
    return [html.unescape(title) for title in re.findall(r"<figure[^>]*>\s*<h3>(.*?)</h3>", page)]

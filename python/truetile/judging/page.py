"""The report as one HTML page that needs no other file."""

import math
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from truetile.judging.charts import BINS, heat_map, histogram
from truetile.judging.comparison import Comparison
from truetile.judging.explanation import Explanation
from truetile.judging.verdict import Verdict


class Page:
    """Keeps only what it shows, so that one call's tensors can go before the next one's come."""

    def __init__(self) -> None:
        self._calls: list[dict[str, Any]] = []

    def add(self, verdict: Verdict) -> None:
        self._calls.append(
            {
                "passed": verdict.passed,
                "headline": verdict.headline,
                "first_wrong": verdict.first_wrong,
                "notes": verdict.notes,
                "outputs": list(map(_section, verdict.outputs, verdict.explanations)),
                "reruns": list(map(_section, verdict.reruns, verdict.rerun_explanations)),
            }
        )

    def render(self) -> str:
        source = files("truetile.judging").joinpath("page.html.jinja").read_text(encoding="utf-8")
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        return environment.from_string(source).render(calls=self._calls, bins=BINS, log=math.log1p)


def _section(tensor: Comparison, explanation: Explanation) -> dict[str, Any]:
    return {
        "explanation": explanation,
        "rank": tensor.exact.ndim,
        "judged": tensor.judged,
        "map": heat_map(tensor),
        "histogram": histogram(tensor),
    }

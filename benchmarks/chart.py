"""The Speed table as a chart: a bar for each comparison."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.harness import Measures
from benchmarks.targets import Job, Speed

FASTER, SLOWER = "#2a78b5", "#e07b26"


def draw(measured: list[tuple[Job, Measures]], path: Path) -> None:
    rows = [
        (job, speed, measures)
        for job, measures in measured
        for speed in job.targets
        if isinstance(speed, Speed)
    ]
    # Text stays text, and the same results give the same bytes.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dataprep", "font.size": 9})
    height = 1 + 0.22 * len(rows)
    figure = Figure(figsize=(10, height))
    axes = figure.add_axes((0.52, 0.3 / height, 0.46, 1 - 1 / height), xscale="log")
    in_margin = {"transform": axes.get_yaxis_transform(), "va": "center"}
    for place, (job, speed, measures) in enumerate(rows):
        if not place or job is not rows[place - 1][0]:
            axes.text(-1.11, place, job.title, weight="bold", **in_margin)
            axes.axhline(place - 0.5, xmin=-1.11, color="#e2e5e8", linewidth=0.8, clip_on=False)
        ratio = speed.ratio(measures)
        axes.barh(place, ratio - 1, left=1, height=0.66, color=FASTER if ratio >= 1 else SLOWER)
        axes.text(-0.1, place, speed.label, ha="right", **in_margin)
        axes.text(-0.01, place, speed.ratio_text(measures), ha="right", weight="bold", **in_margin)
    axes.axvline(1, color="#555555", linewidth=0.8)
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(top=True, labeltop=True, which="major")
    axes.minorticks_off()
    axes.spines[["left", "right"]].set_visible(False)
    title = "How many times as fast dataprep is (left of 1: slower)"
    figure.text(0.01, 1 - 0.25 / height, title, size=11, weight="bold")
    figure.savefig(path, metadata={"Date": None, "Creator": None})

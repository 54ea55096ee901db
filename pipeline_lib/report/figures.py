"""The report's pictures, as SVG whose text the browser sets, so that names in any script can be shown."""

import textwrap
import warnings
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pipeline_lib.report.parts import Picture

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "kt4eqg",  # With a fixed salt, the same picture always has the same bytes.
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.figsize": (5.6, 3.3),
}
_LONGEST_LABEL = 27
_RADAR_LABEL_WIDTH = 13
_TREND_WINDOWS = 5
_MARKER_BY_CORRECTNESS = {0: "X", 1: "o"}
_MOST_PERPLEXITY = 30
_MOST_COLOURED_BRANCHES = 10


@contextmanager
def _report_style() -> Iterator[None]:
    """Apply the report's style, and silence Matplotlib's warnings of missing glyphs, which it never has to set."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        yield


def _new_axes(**options: Any) -> Any:
    return Figure(layout="constrained").add_subplot(**options)


def _picture(axes: Any, caption: str) -> Picture:
    svg = BytesIO()
    axes.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}", caption)


def _label(name: str) -> str:
    """Shorten a name to fit a picture, and blank the control characters, which SVG can't hold."""
    printable = "".join(character if character.isprintable() else " " for character in name)
    if len(printable) <= _LONGEST_LABEL:
        return printable
    return f"{printable[: _LONGEST_LABEL - 1]}…"


def _add_legend(axes: Any, artists: Sequence[Artist], names: Sequence[str]) -> None:
    axes.figure.legend(artists, [_label(name) for name in names], loc="outside right upper")


def _add_line(axes: Any, x: Any, y: Any, **style: Any) -> Artist:
    (line,) = axes.plot(x, y, **style)
    return line


def _concept_names(timeline: pl.DataFrame) -> list[str]:
    return timeline.unique("node", keep="first", maintain_order=True)["name"].to_list()


@_report_style()
def exam_curves(curves: pl.DataFrame, ceiling: float) -> Picture:
    """Draw a line for each `method` through its `score` after each `round`."""
    axes = _new_axes(xlabel="Rounds of practice", ylabel="Predicted exam score")
    lines = []
    names = []
    for (method,), points in curves.group_by("method", maintain_order=True):
        lines.append(_add_line(axes, points["round"], points["score"]))
        names.append(method)
    ceiling_line = axes.axhline(ceiling, color="grey", linestyle=":")
    _add_legend(axes, [*lines, ceiling_line], [*names, "ceiling"])
    return _picture(axes, "Exam score by round (KT4EQG's Figure 2).")


@_report_style()
def ranks(points: pl.DataFrame) -> Picture:
    """Draw each history's `concept_rank` against its `student_rank`, with a moving average."""
    axes = _new_axes(xlabel="Histories, weakest first", ylabel="Rank of the chosen concept")
    axes.scatter(points["student_rank"], points["concept_rank"], s=6, alpha=0.4)
    window = len(points) // _TREND_WINDOWS + 1
    trend = points["concept_rank"].rolling_mean(window, center=True, min_samples=1)
    _add_line(axes, points["student_rank"], trend, color="tab:orange")
    caption = "The oracle's first choice among a student's concepts, 1 being the best mastered (KT4EQG's Figure 3)."
    return _picture(axes, caption)


@_report_style()
def calibration(bins_by_tracer: Mapping[str, Sequence[Mapping[str, float]]]) -> Picture:
    """Draw a line for each tracer through its bins' mean `predicted` probability and their share `right`."""
    axes = _new_axes(xlabel="Predicted chance of a right answer", ylabel="Share right", xlim=(0, 1), ylim=(0, 1))
    _add_line(axes, [0, 1], [0, 1], color="grey", linestyle=":")
    lines = []
    for bins in bins_by_tracer.values():
        predicted = [row["predicted"] for row in bins]
        observed = [row["right"] for row in bins]
        lines.append(_add_line(axes, predicted, observed, marker="o", markersize=3))
    _add_legend(axes, lines, list(bins_by_tracer))
    return _picture(axes, "Calibration on students that the tracer never saw.")


@_report_style()
def heat_map(timeline: pl.DataFrame, student: str) -> Picture:
    """Draw a student's timeline as a grid of concepts by steps, with each answer marked on its concept."""
    axes = _new_axes(xlabel="Answer")
    concepts = timeline.partition_by("node")
    # Steps count from 1 and concepts from 0, and each cell is centred on its number.
    step_edges = np.arange(timeline["step"].n_unique() + 1) + 0.5
    concept_edges = np.arange(len(concepts) + 1) - 0.5
    mastery = [steps["mastery"] for steps in concepts]
    grid = axes.pcolormesh(step_edges, concept_edges, mastery, vmin=0, vmax=1, cmap="Blues")

    for row, steps in enumerate(concepts):
        for correct, marker in _MARKER_BY_CORRECTNESS.items():
            answered = steps.filter(correct=correct)["step"]
            heights = [row] * len(answered)
            axes.scatter(answered, heights, marker=marker, color="white", edgecolors="black", linewidths=0.7)

    axes.set_yticks(range(len(concepts)), [_label(name) for name in _concept_names(timeline)])
    colour_bar = axes.figure.colorbar(grid, label="Mastery")
    colour_bar.solids.set_rasterized(False)
    caption = f"{student}: mastery after each answer. Circles are right answers, crosses wrong (DCKT's Figure 6a)."
    return _picture(axes, caption)


@_report_style()
def radar(timeline: pl.DataFrame, student: str) -> Picture:
    """Draw the first and the last step of a student's timeline, with a spoke for each concept."""
    axes = _new_axes(polar=True, ylim=(0, 1))
    names = _concept_names(timeline)
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    last_step = timeline["step"].n_unique()
    (first_shape,) = axes.fill(angles, timeline.filter(step=1)["mastery"], alpha=0.4)
    (last_shape,) = axes.fill(angles, timeline.filter(step=last_step)["mastery"], alpha=0.4)
    axes.set_xticks(angles, [textwrap.fill(_label(name), _RADAR_LABEL_WIDTH) for name in names])
    axes.tick_params(axis="x", pad=16)
    axes.figure.legend([first_shape, last_shape], ["First answer", f"Answer {last_step}"], loc="upper right")
    return _picture(axes, f"{student}: mastery at the start and later (DCKT's Figure 6b).")


@_report_style()
def over_time(timeline: pl.DataFrame, student: str) -> Picture:
    """Draw a student's timeline as a line for each concept."""
    axes = _new_axes(xlabel="Answer", ylabel="Mastery", ylim=(0, 1.02))
    lines = [_add_line(axes, steps["step"], steps["mastery"]) for steps in timeline.partition_by("node")]
    _add_legend(axes, lines, _concept_names(timeline))
    return _picture(axes, f"{student}: mastery over time (DCKT's Figure 6c).")


@_report_style()
def embedding_map(tracer_name: str, embeddings: NDArray[np.float64], branches: pl.Series) -> Picture:
    """Draw [concepts, width] embeddings in two dimensions, coloured by the name of each concept's branch.

    There are colours for only the first few branches. The rest are grey.
    """
    from sklearn.manifold import TSNE

    perplexity = min(_MOST_PERPLEXITY, (len(embeddings) - 1) / 3)
    x, y = TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(embeddings).T
    axes = _new_axes(xticks=[], yticks=[])
    axes.scatter(x, y, s=14, color="lightgrey")

    coloured = branches.unique(maintain_order=True).head(_MOST_COLOURED_BRANCHES).to_list()
    dots = []
    for branch in coloured:
        in_branch = (branches == branch).to_numpy()
        dots.append(axes.scatter(x[in_branch], y[in_branch], s=24))
    _add_legend(axes, dots, coloured)
    caption = (
        f"{tracer_name.upper()}'s concept embeddings by t-SNE, coloured by branch (its Figure 5). "
        "A question takes its concepts'."
    )
    return _picture(axes, caption)

"""The report's pictures, as SVG whose text the browser sets."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from io import BytesIO
from textwrap import fill
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pipeline_lib.report.parts import Picture

P = ParamSpec("P")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "kt4eqg",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.figsize": (5.6, 3.3),
}


def _picture(draw: Callable[P, tuple[Any, str]]) -> Callable[P, Picture]:
    @wraps(draw)
    def drawn(*arguments: P.args, **options: P.kwargs) -> Picture:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # Of glyphs that it never sets.
            (axes, caption), svg = draw(*arguments, **options), BytesIO()
            axes.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return Picture(f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}", caption)

    return drawn


def _axes(polar: bool = False, **labels: Any) -> Any:
    return Figure(layout="constrained").add_subplot(polar=polar, **labels)


def _short(name: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) < 28 else f"{name[:26]}…"


def _legend(axes: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    axes.figure.legend(handles, [*map(_short, names)], loc="outside right upper")


@_picture
def exam_curves(curves: pl.DataFrame, ceiling: float) -> tuple[Any, str]:
    axes = _axes(xlabel="Rounds of practice", ylabel="Predicted exam score")
    methods = curves.partition_by("method")
    lines = [axes.plot(rows["round"], rows["score"])[0] for rows in methods]
    lines.append(axes.axhline(ceiling, color="grey", linestyle=":"))
    _legend(axes, lines, [*(rows["method"][0] for rows in methods), "ceiling"])
    return axes, "Exam score by round (KT4EQG's Figure 2)."


@_picture
def ranks(points: pl.DataFrame) -> tuple[Any, str]:
    axes = _axes(xlabel="Histories, weakest first", ylabel="Rank of the chosen concept")
    axes.scatter(points["student_rank"], points["concept_rank"], s=6, alpha=0.4)
    trend = points["concept_rank"].rolling_mean(len(points) // 5 + 1, center=True, min_samples=1)
    axes.plot(points["student_rank"], trend, color="tab:orange")
    return axes, "The oracle's first choice among a student's concepts, 1 being the best mastered (KT4EQG's Figure 3)."


@_picture
def calibration(tracers: Mapping[str, Sequence[Mapping[str, float]]]) -> tuple[Any, str]:
    axes = _axes(xlabel="Predicted chance of a right answer", ylabel="Share right", xlim=(0, 1), ylim=(0, 1))
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    points = [([row["predicted"] for row in bins], [row["right"] for row in bins]) for bins in tracers.values()]
    _legend(axes, [axes.plot(x, y, marker="o", markersize=3)[0] for x, y in points], list(tracers))
    return axes, "Calibration on students that the tracer never saw."


@_picture
def heat_map(timeline: pl.DataFrame, student: str) -> tuple[Any, str]:
    concepts, axes = timeline.partition_by("node"), _axes(xlabel="Answer")
    steps, mastery = np.arange(len(concepts[0]) + 1) + 0.5, [rows["mastery"] for rows in concepts]
    mesh = axes.pcolormesh(steps, np.arange(len(concepts) + 1) - 0.5, mastery, vmin=0, vmax=1, cmap="Blues")
    for place, rows in enumerate(concepts):
        for correct, marker in enumerate("Xo"):
            asked = rows.filter(correct=correct)["step"]
            axes.scatter(asked, [place] * len(asked), marker=marker, color="white", edgecolors="black", linewidths=0.7)
    axes.set_yticks(range(len(concepts)), [_short(rows["name"][0]) for rows in concepts])
    axes.figure.colorbar(mesh, label="Mastery").solids.set_rasterized(False)
    return axes, f"{student}: mastery after each answer. Circles are right answers, crosses wrong (DCKT's Figure 6a)."


@_picture
def radar(timeline: pl.DataFrame, student: str) -> tuple[Any, str]:
    concepts, axes = timeline.partition_by("node"), _axes(polar=True, ylim=(0, 1))
    angles = np.linspace(0, 2 * np.pi, len(concepts), endpoint=False)
    shapes = [axes.fill(angles, [rows["mastery"][end] for rows in concepts], alpha=0.4)[0] for end in (0, -1)]
    axes.set_xticks(angles, [fill(_short(rows["name"][0]), 13) for rows in concepts])
    axes.tick_params(axis="x", pad=16)
    axes.figure.legend(shapes, ["First answer", f"Answer {len(concepts[0])}"], loc="upper right")
    return axes, f"{student}: mastery at the start and later (DCKT's Figure 6b)."


@_picture
def over_time(timeline: pl.DataFrame, student: str) -> tuple[Any, str]:
    concepts, axes = timeline.partition_by("node"), _axes(xlabel="Answer", ylabel="Mastery", ylim=(0, 1.02))
    lines = [axes.plot(rows["step"], rows["mastery"])[0] for rows in concepts]
    _legend(axes, lines, [rows["name"][0] for rows in concepts])
    return axes, f"{student}: mastery over time (DCKT's Figure 6c)."


@_picture
def embedding_map(vectors: NDArray[np.float64], branches: pl.Series) -> tuple[Any, str]:
    from sklearn.manifold import TSNE

    places = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), init="random", random_state=0).fit_transform(vectors)
    axes, largest = _axes(xticks=[], yticks=[]), list(dict.fromkeys(branches))[:10]
    axes.scatter(*places.T, s=14, color="lightgrey")
    _legend(axes, [axes.scatter(*places[(branches == name).to_numpy()].T, s=24) for name in largest], largest)
    return (
        axes,
        "DCKT's concept embeddings by t-SNE, coloured by branch (its Figure 5). A question takes its concepts'.",
    )

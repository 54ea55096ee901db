"""The tracers' results as a Markdown page."""

import re
from typing import Any, NamedTuple

from pipeline_lib.report.published import BEST_LEAK_FREE, DCKT_PAPER, LEAK_FREE

_INTRODUCTION = """# Tracers compared

Written by the `tabulate` stage. Students are split into five folds; figures are means over the folds tested.
There is one prediction per answer, from earlier answers only, and a student's first answer is not scored.
Cold start is answers 2 to 10. Calibration error is the mean gap between predicted and observed over ten bins.
Seconds are the clock time to train on one fold. The DCKT paper's figures very likely leak, so they are no target.
"""
_COLUMNS = (
    "Tracer", "Width", "Folds", "AUC", "AUC, first fold", "Accuracy", "Log-loss", "Calibration error",
    "Cold-start AUC", "Seconds", "Published, leak-free", "DCKT paper",
)  # fmt: skip


class Evaluated(NamedTuple):
    name: str
    published_as: str | None
    tracers: dict[str, Any]
    ablations: dict[str, Any]
    classroom: dict[str, Any]


def _figure(figures: dict[str, float], key: str) -> str:
    return f"{figures[key]:.4f}" if key in figures else "–"


def _section(course: Evaluated) -> str:
    dataset, results = course.published_as or "", course.tracers | course.ablations
    rows = [_COLUMNS, ("---",) * len(_COLUMNS)] + [
        (
            f"dckt, {name}" if name in course.ablations else name,
            str(found["settings"].get("width", "")),
            str(len(found["folds"])),
            _figure(found, "auc"),
            _figure(found["folds"][0], "auc"),
            *(_figure(found, key) for key in ("accuracy", "log_loss", "calibration_error")),
            _figure(found["cold_start"], "auc"),
            f"{found['seconds']:.1f}",
            LEAK_FREE.get((dataset, name), ""),
            DCKT_PAPER.get((dataset, name), ""),
        )
        for name, found in results.items()
    ]
    title = re.sub(r"([\\`*_<>\[\]&#])", r"\\\1", dataset or course.name)
    lines = [f"## {title}" + " (synthetic)" * any(found["synthetic"] for found in results.values()), ""]
    lines += [f"| {' | '.join(row)} |" for row in rows] + [""]
    if dataset in BEST_LEAK_FREE:
        lines.append(f"The best published leak-free AUC, from ids and answers alone, is {BEST_LEAK_FREE[dataset]}.")
    updated, fixed = (_figure(course.classroom[how], "auc") for how in ("updated", "fixed"))
    lines.append(
        f"KT² on a new class, fitted to each student's first 10 answers: AUC {updated} on the rest when it learns "
        f"as they come, and {fixed} when it doesn't."
    )
    return "\n".join(lines) + "\n"


def page(courses: list[Evaluated]) -> str:
    return "\n".join([_INTRODUCTION, *map(_section, courses)])

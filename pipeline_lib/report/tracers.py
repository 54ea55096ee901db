"""The tracers' results, as tables and as a Markdown page."""

import re
from typing import Any, NamedTuple

from pipeline_lib.report.parts import Table, cell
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


def table(course: Evaluated) -> Table:
    dataset, results = course.published_as or "", course.tracers | course.ablations
    rows = [
        (
            f"dckt, {name}" if name in course.ablations else name,
            str(found["settings"].get("width", "")),
            str(len(found["folds"])),
            cell(found, "auc"),
            cell(found["folds"][0], "auc"),
            *(cell(found, key) for key in ("accuracy", "log_loss", "calibration_error")),
            cell(found, "cold_start", "auc"),
            cell(found, "seconds", form=".1f"),
            LEAK_FREE.get((dataset, name), ""),
            DCKT_PAPER.get((dataset, name), ""),
        )
        for name, found in results.items()
    ]
    best = f"The best published leak-free AUC, from ids and answers alone, is {BEST_LEAK_FREE.get(dataset)}.\n"
    updated, fixed = (cell(course.classroom, how, "auc") for how in ("updated", "fixed"))
    note = best * (dataset in BEST_LEAK_FREE) + (
        f"KT² on a new class, fitted to each student's first 10 answers: AUC {updated} on the rest when it learns "
        f"as they come, and {fixed} when it doesn't."
    )
    title = (dataset or course.name) + " (synthetic)" * any(found["synthetic"] for found in results.values())
    return Table(title, note, _COLUMNS, rows)


def _section(course: Evaluated) -> str:
    title, note, header, rows = table(course)
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(["## " + re.sub(r"([\\`*_<>\[\]&#])", r"\\\1", title), "", *lines, "", note, ""])


def page(courses: list[Evaluated]) -> str:
    return "\n".join([_INTRODUCTION, *map(_section, courses)])

"""The tracers' results, as tables and as a Markdown page."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pipeline_lib.report.parts import Figures, Table, cell
from pipeline_lib.report.published import PublishedAUCs, published_aucs

_INTRODUCTION = """# Tracers compared

Written by the `tabulate` stage. Students are split into five folds; figures are means over the folds tested.
There is one prediction per answer, from earlier answers only, and a student's first answer is not scored.
Cold start is answers 2 to 10. Calibration error is the mean gap between predicted and observed over ten bins.
Seconds are the clock time to train on one fold. The DCKT paper's figures very likely leak, so they are no target.
"""
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_<>\[\]&#]")


class CourseEvaluation(NamedTuple):
    """The tracers' results on one course."""

    name: str
    published_as: str | None
    """The name that the papers' figures go by, if they have any for this course."""
    tracers: Figures
    """Each tracer's cross-validation, by its name."""
    ablations: Figures
    """The same for each of DCKT's ablations."""
    classroom: Figures
    """KT² on a new class, both `updated` as answers come and `fixed`."""


def tracer_table(course: CourseEvaluation) -> Table:
    """Tabulate every tracer and ablation on one course, beside what has been published for it."""
    published = published_aucs(course.published_as)
    rows = [_row(name, name, result, published) for name, result in course.tracers.items()]
    rows += [_row(f"dckt, {name}", name, result, published) for name, result in course.ablations.items()]

    title = course.published_as or course.name
    if any(result["synthetic"] for result in course.tracers.values()):
        title += " (synthetic)"
    return Table(title, _note(course.classroom, published), rows)


def _row(label: str, name: str, result: Figures, published: PublishedAUCs) -> dict[str, str]:
    first_fold = result["folds"][0]
    return {
        "Tracer": label,
        "Width": str(result["settings"].get("width", "")),
        "Folds": str(len(result["folds"])),
        "AUC": cell(result, "auc"),
        "AUC, first fold": cell(first_fold, "auc"),
        "Accuracy": cell(result, "accuracy"),
        "Log-loss": cell(result, "log_loss"),
        "Calibration error": cell(result, "calibration_error"),
        "Cold-start AUC": cell(result, "cold_start", "auc"),
        "Seconds": cell(result, "seconds", form=".1f"),
        "Published, leak-free": published.leak_free.get(name, ""),
        "DCKT paper": published.dckt_paper.get(name, ""),
    }


def _note(classroom: Figures, published: PublishedAUCs) -> str:
    lines = []
    if published.best_leak_free is not None:
        lines.append(f"The best published leak-free AUC, from ids and answers alone, is {published.best_leak_free}.")
    updated = cell(classroom, "updated", "auc")
    fixed = cell(classroom, "fixed", "auc")
    lines.append(
        f"KT² on a new class, fitted to each student's first 10 answers: AUC {updated} on the rest when it learns "
        f"as they come, and {fixed} when it doesn't."
    )
    return "\n".join(lines)


def markdown_page(courses: Sequence[CourseEvaluation]) -> str:
    """Return a page with a section for each course."""
    sections = [_markdown_section(tracer_table(course)) for course in courses]
    return "\n".join([_INTRODUCTION, *sections])


def _markdown_section(table: Table) -> str:
    escaped_title = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", table.title)
    header = _markdown_row(table.headings)
    rule = _markdown_row("---" for _ in table.headings)
    rows = [_markdown_row(row.values()) for row in table.rows]
    return "\n".join([f"## {escaped_title}", "", header, rule, *rows, "", table.note, ""])


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"

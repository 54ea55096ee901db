"""The paper's study on one module: Tables 1 and 5, Figures 2 and 3 and §4.6, and the same with the auditor deciding."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from pipeline_lib.course.tables import codes
from pipeline_lib.exam.methods import Served, following, sampled
from pipeline_lib.exam.sitting import ExamSettings, Method, Sitting
from pipeline_lib.tracers.protocol import Nodes, Tracer
from pipeline_lib.tutor.policies import greedy, random
from pipeline_lib.tutor.stock import from_bank, from_pool, met


class Study(NamedTuple):
    figures: dict[str, dict[str, Any]]
    """By method."""
    curves: list[dict[str, Any]]
    served: pl.DataFrame

    def scores(self) -> dict[str, float]:
        """Of the methods that every history followed for every round, but not `served`, which the bank props up."""
        whole = self.figures["oracle"]
        return {
            name: found["score"]
            for name, found in self.figures.items()
            if name != "served" and found["histories"] == whole["histories"] and found["rounds"] in (0, whole["rounds"])
        }


def _writers(sitting: Sitting, questions: pl.DataFrame, decider: str) -> dict[str, Method]:
    tracer, questions = sitting.tracer, questions.with_columns(practised=decider)
    real = questions.filter(pl.col("question_id").is_not_null())
    seen = met(sitting.histories, real)
    bank, generated = from_bank(real), from_pool(questions.filter(writer="kt4eqg"))
    pools = questions.filter(pl.col("extra").not_()).partition_by("writer", as_dict=True)
    stocks = {
        "gated": generated,
        "served": pl.concat([generated, bank]),
        # In no order of the verifier's, so that they stand for real questions as they come.
        "held_out": bank.sort(pl.col("writer") != "held_out", "question_id"),
    }
    methods = {str(name): sampled(tracer, pool) for (name,), pool in pools.items()}
    return methods | {name: Served(tracer, stock, seen) for name, stock in stocks.items()}


def _share(part: float, whole: float) -> dict[str, float]:
    return {"share": part / whole} if whole > 0 else {}


def _make_up(method: str, dealt: pl.DataFrame) -> dict[str, Any]:
    """How much of what was dealt is the method's own and not a fallback, and how much of that is on its concept."""
    own = dealt.filter(writer="held_out" if method == "held_out" else "kt4eqg")
    shares = own.select(
        auditor_match=pl.col("audited") == pl.col("concept_id"), led_share=pl.col("led").fill_null(False)
    )
    return {"own_share": own.height / max(dealt.height, 1)} | (shares.mean().row(0, named=True) if own.height else {})


def study(sitting: Sitting, questions: pl.DataFrame, markers: Mapping[str, Tracer], settings: ExamSettings) -> Study:
    """`questions` is the audit's table of everything written for the module, and of its bank."""
    tracer, k, most = sitting.tracer, settings.rounds, max(settings.all_rounds)
    writers = _writers(sitting, questions, "tests")
    methods = {"random": following(tracer, random), "oracle": following(tracer, greedy)} | writers
    trails = {name: (sitting, sitting.practise(method, most)) for name, method in methods.items()}
    for (name,), own in questions.drop_nulls("round").group_by("writer", maintain_order=True):
        nodes = codes(own.sort("history", "round")["tests"], tracer.tree.ids).to_numpy()
        trails[name] = sitting.sample(size := own["history"].n_unique()), nodes.reshape(size, -1)

    figures, curves = {}, []
    for name, (sat, trail) in trails.items():
        marks = [sat.marks(trail[:, :rounds]) for rounds in range(trail.shape[1] + 1)]
        curves += [{"method": name, "round": turn, "score": mark.mean()} for turn, mark in enumerate(marks)]
        rounds, rows = min(k, trail.shape[1]), sitting.start.students.is_in(sat.start.students.implode()).to_numpy()
        oracle, ours = (sat.marks(trails[other][1][rows, :rounds]) for other in ("oracle", "kt4eqg"))
        trail, gain = trail[:, :rounds], marks[rounds] - marks[0]
        figures[name] = {
            "histories": len(trail),
            "rounds": rounds,
            "score": marks[rounds].mean(),
            "by_rounds": {str(turn): marks[turn].mean() for turn in settings.all_rounds if turn < len(marks)},
            "gain": sat.interval(gain) | _share(gain.mean(), (oracle - marks[0]).mean()),
            "minus_kt4eqg": sat.interval(marks[rounds] - ours),
            "top_concept_share": np.bincount(trail.ravel() + 1)[1:].max(initial=0) / trail.size,
            "marked_by": {title: sat.marks(trail, marker).mean() for title, marker in markers.items()},
        }

    none: Nodes = np.empty((len(sitting.start.students), 0), np.intp)
    initial, audited = sitting.marks(none), _writers(sitting, questions, "audited")
    gains = {name: sitting.marks(sitting.practise(method, k)) - initial for name, method in audited.items()}
    for name, gain in gains.items():
        figures[name]["by_auditor"] = {
            "score": (initial + gain).mean(),
            "gain": sitting.interval(gain) | _share(gain.mean(), gains["held_out"].mean()),
            "minus_held_out": sitting.interval(gain - gains["held_out"]),
        }
    dealt = {name: method.questions(k) for name, method in writers.items() if isinstance(method, Served)}
    for name, table in dealt.items():
        figures[name] |= _make_up(name, table)
        figures[name]["by_auditor"] |= _make_up(name, cast(Served, audited[name]).questions(k))
    marked = {title: sitting.marks(none, marker).mean() for title, marker in markers.items()}
    start = {"histories": len(initial), "rounds": 0, "score": initial.mean(), "marked_by": marked}
    return Study({"initial": start} | figures, curves, dealt["served"])


def ranks(sitting: Sitting) -> pl.DataFrame:
    """Figure 3: histories from the weakest up, and the oracle's first concept among theirs, 1 being best mastered."""
    mastery, candidates = sitting.start.mastery(), sitting.tracer.candidates
    chosen = np.take_along_axis(mastery, sitting.practise(following(sitting.tracer, greedy), 1), axis=1)
    rank = (mastery[:, candidates] > chosen).sum(axis=1) + 1
    order = mastery[:, candidates].mean(axis=1).argsort(kind="stable")
    return pl.DataFrame({"concept_rank": rank[order]}).with_row_index("student_rank", 1)

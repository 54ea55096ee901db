"""The tables of KT4EQG's study for one module, beside the paper's.

`methods`, `audit`, `ratings` and `policies` are that module's part of study.json, audit.json, judge.json and
policies.json.
"""

import polars as pl

from pipeline_lib.report.parts import MISSING, Figures, Table, cell
from pipeline_lib.report.published import TOP_CONCEPT_SHARES, WRITER_FIGURES, paper_exam

_TRAINING_PHASES = {"untrained_oracle": "Backbone", "sft": "After SFT", "kt4eqg": "After GRPO"}
_EXAM_NOTE = (
    "The oracle takes the concept of highest education value. kt4eqg, sft and each …_oracle write for that concept; "
    "gated hands out the samples that passed the gates; served falls back on the bank, and held_out starts with real "
    "questions that nothing was trained on; variants hands out those questions with other numbers. "
    "Own is the share that is no fallback. Intervals are 95%, over students. "
    "The paper's figures are for its own students and Qwen3-8B."
)
_PASSED = "passed"
_OUTCOME = pl.col("rejected").fill_null(_PASSED).alias("outcome")
_PASSED_SAMPLES_SHOWN = 8
_SAMPLES_SHOWN_PER_GATE = 2


def exam_table(module: str, methods: Figures, ratings: Figures) -> Table:
    """Tabulate each method's exam score and gain (Table 1)."""
    paper = paper_exam(module)
    rows = [
        {
            "Method": name,
            "Histories": str(result["histories"]),
            "Rounds": str(result["rounds"]),
            "Own": cell(result, "own_share", form=".0%"),
            "Score": cell(result, "score"),
            "Gain": cell(result, "gain", form=".3f"),
            "Of the oracle's": cell(result, "gain", "share", form=".0%"),
            "Minus kt4eqg": cell(result, "minus_kt4eqg", form=".3f"),
            "Answerable": _answerability(ratings, name),
            f"Paper: {paper.module}": cell(paper.scores, name),
            "Top concept (§4.6)": cell(result, "top_concept_share", form=".1%"),
            "Paper": cell(TOP_CONCEPT_SHARES, name, form=".1%"),
        }
        for name, result in methods.items()
    ]
    return Table("Exam score (Table 1)", _EXAM_NOTE, rows)


def audited_exam_table(methods: Figures) -> Table:
    """Tabulate the methods that were run again with the auditor in the verifier's place."""
    audited = {name: result["by_auditor"] for name, result in methods.items() if "by_auditor" in result}
    rows = [
        {
            "Method": name,
            "Score": cell(result, "score"),
            "Of real questions' gain": cell(result, "gain", "share", form=".0%"),
            "Minus real questions": cell(result, "minus_held_out", form=".3f"),
            "Own": cell(result, "own_share", form=".0%"),
        }
        for name, result in audited.items()
    ]
    note = "The auditor is a lexical classifier that no reward, gate or choice uses."
    return Table("With the auditor deciding what was practised", note, rows)


def marker_table(module: str, methods: Figures) -> Table:
    """Tabulate each method's score by the other tracers (Table 5)."""
    paper = paper_exam(module)
    markers = list(methods["initial"]["marked_by"])
    rows = [
        {
            "Method": name,
            **{marker: cell(result, "marked_by", marker) for marker in markers},
            "Paper: bkt": cell(paper.by_bkt, name),
            "Paper: dkt": cell(paper.by_dkt, name),
        }
        for name, result in methods.items()
    ]
    note = f"The paper's figures are for its {paper.module}."
    return Table("The same practice, marked by other tracers (Table 5)", note, rows)


def writer_table(audit: Figures, methods: Figures, ratings: Figures, judge: Figures) -> Table:
    """Tabulate each writer's samples (Table 2), with the phases of training first. `judge` is the judge's own test."""
    writers = audit["writers"]
    phases = [name for name in _TRAINING_PHASES if name in writers]
    others = [name for name in writers if name not in _TRAINING_PHASES]
    rows = [
        {
            "Writer": _TRAINING_PHASES.get(name, name),
            "Questions": str(writers[name]["questions"]),
            "Alignment": cell(writers, name, "alignment", form=".3f"),
            "NLL": cell(ratings, name, "nll", form=".2f"),
            "Answerable": _answerability(ratings, name),
            "Paper's three": WRITER_FIGURES.get(name, MISSING),
            "On concept: verifier": cell(writers, name, "verifier_match", form=".0%"),
            "Auditor": cell(writers, name, "auditor_match", form=".0%"),
            "Novelty": cell(writers, name, "novelty", form=".2f"),
            "Diversity": cell(writers, name, "diversity", form=".2f"),
        }
        for name in phases + others
    ]
    note = f"{_judge_note(judge)} {_auditor_note(audit, methods)}"
    return Table("The writers' samples, before the gates (Table 2)", note, rows)


def _answerability(ratings: Figures, writer: str) -> str:
    """Format a writer's answerability, but show no figure from a judge that failed its test."""
    if "unreliable_yes_rate" in ratings.get(writer, {}):
        return "unreliable"
    return cell(ratings, writer, "answerability", form=".2f")


def _judge_note(judge: Figures) -> str:
    on_real = cell(judge, "yes_on_real", form=".0%")
    on_damaged = cell(judge, "yes_on_damaged", form=".0%")
    verdict = "reliable" if judge["reliable"] else "not reliable"
    return (
        f"The judge passes {on_real} of {judge['pairs']} real questions, and {on_damaged} of the same with a fact "
        f"removed, so it is {verdict}."
    )


def _auditor_note(audit: Figures, methods: Figures) -> str:
    grpo_effect = cell(audit, "grpo_minus_sft", form=".2f")
    generated_on_concept = cell(methods, "served", "auditor_match", form=".0%")
    real_on_concept = cell(methods, "held_out", "auditor_match", form=".0%")
    prefix_seeded = cell(methods, "served", "led_share", form=".0%")
    return (
        f"By the auditor, GRPO changes the share on concept by {grpo_effect}, and {generated_on_concept} of the "
        f"generated questions served are on concept, against {real_on_concept} of real held-out ones served in the "
        f"same way. {prefix_seeded} of the generated ones were given their opening words from the bank."
    )


def gate_table(pool: pl.DataFrame) -> Table:
    """Count the trained writer's samples that passed, and those that each gate rejected, most first."""
    counts = pool.group_by(_OUTCOME).len().sort("len", "outcome", descending=True)
    row = {outcome: str(count) for outcome, count in counts.iter_rows()}
    return Table("What the gates did", "A sample counts under the first gate that it fails.", [row])


def sample_table(pool: pl.DataFrame) -> Table:
    """Show some samples that passed, and a few that each gate rejected. `pool` also has their concept's `name`."""
    shuffled = pool.with_columns(_OUTCOME).sample(fraction=1, shuffle=True, seed=0)
    has_passed = pl.col("outcome") == _PASSED
    quota = pl.when(has_passed).then(_PASSED_SAMPLES_SHOWN).otherwise(_SAMPLES_SHOWN_PER_GATE)
    place_in_outcome = pl.int_range(pl.len()).over("outcome")
    shown = shuffled.filter(place_in_outcome < quota).sort(has_passed, "outcome", descending=True, maintain_order=True)
    rows = shown.select(Gate="outcome", Concept="name", Question="question").to_dicts()
    return Table("Sample questions", "Model-written, and drawn at random.", rows)


def policy_table(policies: Figures) -> Table:
    """Tabulate each policy's score under both simulations."""
    learning = policies["learning"]
    rows = [
        {
            "Policy": name,
            **{f"Always right, {rounds} rounds": cell(result, "score") for rounds, result in by_rounds.items()},
            "With learning": cell(learning, name, "score"),
            "Minus greedy": cell(learning, name, "minus_greedy"),
        }
        for name, by_rounds in policies["always_right"].items()
    ]
    note = (
        f"Simulated practice for {policies['histories']} histories. With every answer right, the tracer marks the exam "
        f"and can't give more than {policies['ceiling']:.4f}. With learning, students follow a BKT fitted to the logs, "
        f"start at {learning['initial']['score']:.4f}, and are marked by their true state."
    )
    return Table("Policies", note, rows)

"""The tables of KT4EQG's study for one module, beside the paper's."""

from typing import Any

import polars as pl

from pipeline_lib.report.parts import Table, cell
from pipeline_lib.report.published import CONCENTRATION, TABLE_2, paper_exam, paper_marks

Figures = dict[str, Any]
_PHASES = {"untrained_oracle": "Backbone", "sft": "After SFT", "kt4eqg": "After GRPO"}
_METHODS = (
    "The oracle takes the concept of highest education value. kt4eqg, sft and each …_oracle write for that concept; "
    "gated hands out the samples that passed the gates; served falls back on the bank, and held_out starts with real "
    "questions that nothing was trained on. Own is the share that is no fallback. Intervals are 95%, over students."
)


def _answerability(rated: Figures | None) -> str:
    return "unreliable" if rated and "unreliable_yes_rate" in rated else cell(rated, "answerability", form=".2f")


def exam_tables(module: str, study: Figures, judged: Figures) -> list[Table]:
    reference, published = paper_exam(module)
    markers = list(study["initial"]["marked_by"])
    return [
        Table(
            "Exam score (Table 1)",
            f"{_METHODS} The paper's figures are for its own students and Qwen3-8B.",
            ("Method", "Histories", "Rounds", "Own", "Score", "Gain", "Of the oracle's", "Minus kt4eqg", "Answerable",
             f"Paper: {reference}", "Top concept (§4.6)", "Paper"),
            [
                (name, str(found["histories"]), str(found["rounds"]),
                 cell(found, "own_share", form=".0%"), cell(found, "score"),
                 cell(found, "gain", form=".3f"), cell(found, "gain", "share", form=".0%"),
                 cell(found, "minus_kt4eqg", form=".3f"), _answerability(judged.get(name)), cell(published, name),
                 cell(found, "top_concept_share", form=".1%"), cell(CONCENTRATION, name, form=".1%"))
                for name, found in study.items()
            ],
        ),
        Table(
            "With the auditor deciding what was practised",
            "The auditor is a lexical classifier that no reward, gate or choice uses.",
            ("Method", "Score", "Of real questions' gain", "Minus real questions", "Own"),
            [
                (name, cell(audited, "score"), cell(audited, "gain", "share", form=".0%"),
                 cell(audited, "minus_held_out", form=".3f"), cell(audited, "own_share", form=".0%"))
                for name, found in study.items()
                if (audited := found.get("by_auditor"))
            ],
        ),
        Table(
            "The same practice, marked by other tracers (Table 5)",
            f"The paper's figures are for its {reference}.",
            ("Method", *markers, "Paper: bkt", "Paper: dkt"),
            [
                (name, *(cell(found, "marked_by", marker) for marker in markers), *paper_marks(reference, name))
                for name, found in study.items()
            ],
        ),
    ]  # fmt: skip


def writer_table(audit: Figures, study: Figures, judged: Figures, judge: Figures) -> Table:
    verdict = (
        f"The judge passes {cell(judge, 'yes_on_real', form='.0%')} of {judge['pairs']} real questions, and "
        f"{cell(judge, 'yes_on_damaged', form='.0%')} of the same with a fact removed, so it is "
        f"{'' if judge['reliable'] else 'not '}reliable. By the auditor, GRPO changes the share on concept by "
        f"{cell(audit, 'grpo_minus_sft', form='.2f')}, and {cell(study, 'served', 'auditor_match', form='.0%')} of the "
        f"generated questions served are on concept, against {cell(study, 'held_out', 'auditor_match', form='.0%')} of "
        f"real held-out ones served in the same way. {cell(study, 'served', 'led_share', form='.0%')} of the generated "
        "ones were given their opening words from the bank."
    )
    return Table(
        "The writers' samples, before the gates (Table 2)",
        verdict,
        ("Writer", "Questions", "Alignment", "NLL", "Answerable", "Paper's three", "On concept: verifier", "Auditor",
         "Novelty", "Diversity"),
        [
            (_PHASES.get(name, name), str(found["questions"]), cell(found, "alignment", form=".3f"),
             cell(judged, name, "nll", form=".2f"), _answerability(judged.get(name)), TABLE_2.get(name, "–"),
             *(cell(found, key, form=".0%") for key in ("verifier_match", "auditor_match")),
             *(cell(found, key, form=".2f") for key in ("novelty", "diversity")))
            for name, found in sorted(audit["writers"].items(), key=lambda pair: [*_PHASES, pair[0]].index(pair[0]))
        ],
    )  # fmt: skip


def gate_tables(pool: pl.DataFrame) -> list[Table]:
    """From the trained writer's samples, with their concept's `name`."""
    pool = pool.with_columns(pl.col("rejected").fill_null("passed")).sample(fraction=1, shuffle=True, seed=0)
    counts = pool.group_by("rejected").len().sort("len", "rejected", descending=True)
    most = pl.when(rejected="passed").then(8).otherwise(2)
    shown = pool.filter(pl.int_range(pl.len()).over("rejected") < most).sort(most, "rejected", descending=True)
    return [
        Table("What the gates did", "A sample counts under the first gate that it fails.",
              counts["rejected"].to_list(), [[str(count) for count in counts["len"]]]),
        Table("Sample questions", "Model-written, and drawn at random.", ("Gate", "Concept", "Question"),
              shown.select("rejected", "name", "question").rows()),
    ]  # fmt: skip


def policy_table(policies: Figures) -> Table:
    right, learning = policies["always_right"], policies["learning"]
    return Table(
        "Policies",
        f"Simulated practice for {policies['histories']} histories. With every answer right, the tracer marks the exam "
        f"and can't give more than {policies['ceiling']:.4f}. With learning, students follow a BKT fitted to the logs, "
        f"start at {learning['initial']['score']:.4f}, and are marked by their true state.",
        ("Policy", *(f"Always right, {k} rounds" for k in right["greedy"]), "With learning", "Minus greedy"),
        [
            (name, *(cell(found, "score") for found in by_rounds.values()), cell(learning, name, "score"),
             cell(learning, name, "minus_greedy"))
            for name, by_rounds in right.items()
        ],
    )  # fmt: skip

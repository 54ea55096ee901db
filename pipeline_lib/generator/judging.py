"""Answerability by a judge model (§4.2), a test of that judge, and fluency under the base model (Table 2)."""

import re
from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import Any

import polars as pl
import torch

from pipeline_lib.course.text import needs_picture, plain
from pipeline_lib.generator.model import LanguageModel
from pipeline_lib.generator.prompts import chat, quoted
from pipeline_lib.generator.settings import JudgeSettings, Sampling
from pipeline_lib.generator.writers import Writer

Samples = dict[str, dict[str, list[str]]]
"""Questions by module and writer."""
_SYSTEM = "Does this question give every fact needed to answer it? No picture comes with it. Reply Yes or No."
_LEAST_GAP = 0.25


def damaged(question: str) -> str | None:
    """Without the clause before its last that has most digits, or is longest; None if it has only one."""
    *facts, last = re.split(r"(?<=[.,;])\s+|(?<=[，。；])(?=.)", question.strip())
    if not facts:
        return None
    facts.remove(max(facts, key=lambda clause: (sum(map(str.isdigit, clause)), len(clause))))
    return " ".join([*facts, last])


def answerable(judge: Writer, questions: Sequence[str], batch_size: int) -> list[bool]:
    asked = [chat(judge.tokenizer, _SYSTEM, quoted(question, judge.tokenizer)) for question in questions]
    replies = judge.write(asked, Sampling(batch_size=batch_size, max_new_tokens=3, temperature=0, top_p=1), [0])
    return [bool(re.match(r"\W*yes\b", reply, re.IGNORECASE)) for reply in replies]


def reliability(whole: Sequence[bool], cut: Sequence[bool]) -> dict[str, Any]:
    """From verdicts on real questions, and on the same ones `damaged`.

    The judge is `reliable` if, with 95% confidence, it passes a quarter more of the first than of the second.
    """
    if not whole:
        return {"pairs": 0, "reliable": 0}
    gaps = [a - b for a, b in zip(whole, cut, strict=True)] + [1, -1]  # Two more, so that a few pairs prove little.
    error = sqrt((fmean(gap**2 for gap in gaps) - fmean(gaps) ** 2) / len(gaps))
    reliable = fmean(gaps) - 1.645 * error >= _LEAST_GAP
    return {"pairs": len(whole), "yes_on_real": fmean(whole), "yes_on_damaged": fmean(cut), "reliable": int(reliable)}


def trial(judge: Writer, questions: pl.DataFrame, settings: JudgeSettings, seed: int) -> dict[str, Any]:
    """The judge's `reliability` on twice as many of the audit's real questions as it rates per writer."""
    real = questions.filter(pl.col("question_id").is_not_null(), ~needs_picture(pl.col("question")))["question"]
    pairs = [(text, cut) for text in plain(real).shuffle(seed) if (cut := damaged(text))][: 2 * settings.questions]
    return reliability(*(answerable(judge, [pair[side] for pair in pairs], settings.batch_size) for side in (0, 1)))


def samples(questions: pl.DataFrame, served: pl.DataFrame, size: int, seed: int) -> Samples:
    """Up to `size` random questions of each writer, and of the generated ones that were served."""
    written = questions.filter(pl.col("writer") != "bank", pl.col("extra").ne_missing(True))
    rows = pl.concat([written, served.filter(source="generated").with_columns(writer=pl.lit("served"))], how="diagonal")
    drawn: Samples = {}
    for (module, writer), group in rows.group_by("module", "writer", maintain_order=True):
        drawn.setdefault(module, {})[writer] = plain(group["question"]).shuffle(seed)[:size].to_list()
    return drawn


def rate(
    judge: Writer, questions: pl.DataFrame, drawn: Samples, settings: JudgeSettings, seed: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The judge's trial, and its share of yeses for each module and writer, under a name that the trial decides."""
    tested = trial(judge, questions, settings, seed)
    label, size = "answerability" if tested["reliable"] else "unreliable_yes_rate", settings.batch_size
    return tested, {
        module: {writer: {label: fmean(answerable(judge, texts, size))} for writer, texts in writers.items()}
        for module, writers in drawn.items()
    }


@torch.no_grad()
def nll(base: LanguageModel, questions: Sequence[str]) -> float:
    """The mean over questions of the negative log-likelihood per token, with no prompt."""
    model, tokenizer = base
    losses = []
    for question in questions:
        tokens = tokenizer.encode(question or " ", add_special_tokens=False, split_special_tokens=True)
        row = torch.tensor([[tokenizer.bos_token_id or tokenizer.eos_token_id, *tokens]], device=model.device)
        losses.append(model.eval()(row, labels=row).loss.item())
    return fmean(losses)

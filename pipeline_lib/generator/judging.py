"""Answerability by a judge model (§4.2), a test of that judge, and fluency under the base model (Table 2)."""

import re
from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

import polars as pl
import torch

from pipeline_lib.generator.model import LanguageModel
from pipeline_lib.generator.prompts import chat, quoted
from pipeline_lib.generator.settings import JudgeSettings, Sampling
from pipeline_lib.generator.writers import Writer
from pipeline_lib.questions.study_table import Kind, bank_without_pictures, comparable
from pipeline_lib.questions.wording import unwrap_numbers

_SYSTEM = "Does this question give every fact needed to answer it? No picture comes with it. Reply Yes or No."
_REPLY_TOKENS = 3
_YES = re.compile(r"\W*yes\b", re.IGNORECASE)
_CLAUSE_BREAK = re.compile(r"(?<=[.,;])\s+|(?<=[，。；])(?=.)")

_LEAST_GAP = 0.25
_STANDARD_ERRORS = 1.645  # For a one-sided 95% bound.
_PRIOR_GAPS = (1, -1)  # One imagined pair each way, so that a few real pairs prove little.


class Reliability(NamedTuple):
    """How a judge did on pairs of a real question and the same one with a fact removed."""

    pairs: int
    yes_on_real: float | None
    yes_on_damaged: float | None
    reliable: bool
    """Whether, with 95% confidence, the first share is at least a quarter above the second."""

    def to_json(self) -> dict[str, float]:
        figures = self._asdict() | {"reliable": int(self.reliable)}
        return {name: figure for name, figure in figures.items() if figure is not None}


class QuestionSample(NamedTuple):
    """Some questions of one writer in one module, drawn at random."""

    module: str
    writer: str
    texts: list[str]


class Rating(NamedTuple):
    """The figures of one sample of questions."""

    yes_rate: float
    nll: float

    def to_json(self, judge: Reliability) -> dict[str, float]:
        """The share of yeses is called answerability only if the judge passed its test."""
        yes_rate_name = "answerability" if judge.reliable else "unreliable_yes_rate"
        return {yes_rate_name: self.yes_rate, "nll": self.nll}


def answerable(judge: Writer, questions: Sequence[str], batch_size: int) -> list[bool]:
    """Ask the judge whether each question gives every fact that it needs. Any reply but a yes is a no."""
    prompts = [chat(judge.tokenizer, _SYSTEM, quoted(question, judge.tokenizer)) for question in questions]
    greedy = Sampling(batch_size=batch_size, max_new_tokens=_REPLY_TOKENS, temperature=0, top_p=1)
    replies = judge.write(prompts, greedy, [0])
    return [bool(_YES.match(reply)) for reply in replies]


def damaged(question: str) -> str | None:
    """Return the question without the clause that most likely holds a needed fact, or None if it has only one clause.

    That clause is the one with most digits, and of those the longest. The last clause asks, so it always stays.
    """
    *facts, request = _CLAUSE_BREAK.split(question.strip())
    if not facts:
        return None
    facts.remove(max(facts, key=_digits_and_length))
    return " ".join([*facts, request])


def _digits_and_length(clause: str) -> tuple[int, int]:
    return sum(character.isdigit() for character in clause), len(clause)


def reliability(on_real: Sequence[bool], on_damaged: Sequence[bool]) -> Reliability:
    """Summarise a judge's verdicts on real questions, and on the same ones damaged."""
    if not on_real:
        return Reliability(pairs=0, yes_on_real=None, yes_on_damaged=None, reliable=False)
    gaps = [real - cut for real, cut in zip(on_real, on_damaged, strict=True)]
    gaps.extend(_PRIOR_GAPS)
    mean_gap = fmean(gaps)
    variance = fmean(gap**2 for gap in gaps) - mean_gap**2
    lower_bound = mean_gap - _STANDARD_ERRORS * sqrt(variance / len(gaps))
    return Reliability(len(on_real), fmean(on_real), fmean(on_damaged), reliable=lower_bound >= _LEAST_GAP)


def trial(judge: Writer, questions: pl.DataFrame, settings: JudgeSettings, seed: int) -> Reliability:
    """Test the judge on a study's bank questions, on twice as many as it rates for each writer."""
    real_texts = []
    damaged_texts = []
    for text in _shuffled_texts(bank_without_pictures(questions), seed):
        without_a_fact = damaged(text)
        if without_a_fact:
            real_texts.append(text)
            damaged_texts.append(without_a_fact)
    pairs = 2 * settings.questions
    on_real = answerable(judge, real_texts[:pairs], settings.batch_size)
    on_damaged = answerable(judge, damaged_texts[:pairs], settings.batch_size)
    return reliability(on_real, on_damaged)


def draw_samples(questions: pl.DataFrame, served: pl.DataFrame, size: int, seed: int) -> list[QuestionSample]:
    """Draw up to `size` questions of each writer in each module of a study's table.

    The generated questions that the exam's method `served` handed out count as one more writer, of that name.
    """
    generated_and_served = served.filter(pl.col("kind") != Kind.BANK).with_columns(writer=pl.lit("served"))
    rows = pl.concat([comparable(questions), generated_and_served])
    return [
        QuestionSample(module, writer, _shuffled_texts(group, seed)[:size])
        for (module, writer), group in rows.group_by("module", "writer", maintain_order=True)
    ]


def _shuffled_texts(questions: pl.DataFrame, seed: int) -> list[str]:
    return [unwrap_numbers(text) for text in questions["question"].shuffle(seed)]


def yes_rate(judge: Writer, questions: Sequence[str], batch_size: int) -> float:
    """Return the share of the questions that the judge finds answerable."""
    return fmean(answerable(judge, questions, batch_size))


@torch.no_grad()
def nll(base: LanguageModel, questions: Sequence[str]) -> float:
    """Return the mean over questions of the negative log-likelihood per token, with no prompt."""
    model = base.model.eval()
    start_token = base.tokenizer.bos_token_id or base.tokenizer.eos_token_id
    losses = []
    for question in questions:
        text = question or " "  # An empty question has no token to score.
        tokens = base.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        row = torch.tensor([[start_token, *tokens]], device=model.device)
        losses.append(model(row, labels=row).loss.item())
    return fmean(losses)

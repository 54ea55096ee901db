"""Remember the variants that were made for a class, so that only new and edited questions are varied again."""

from collections.abc import Sequence

import polars as pl

from pipeline_lib.memory.store import EXAMINED, Memory
from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.varied_bank import VariedBank

PER_QUESTION = 6


def up_to_date(varied: VariedBank, bank: Sequence[Question], memory: Memory, seed: int) -> VariedBank:
    """Add what the memory knows of the bank's keys, and vary the questions that neither it nor `varied` has examined.

    The new variants are remembered too, if the memory can be written.
    """
    keys = pl.concat([memory.read(EXAMINED), varied.keys])
    unexamined = VariedBank(keys=keys).unexamined(bank)
    if not unexamined:
        return VariedBank(varied.variants, keys)

    from pipeline_lib.questions.variants.making import vary_bank  # A class with no new question needn't import it.

    new = vary_bank(bank, PER_QUESTION, seed, only=unexamined)
    if memory.is_writable:
        # The variants come first, so that a kill never leaves a question examined but without them.
        memory.add_questions(new.variants)
        memory.append(EXAMINED, new.keys)
    return VariedBank(pl.concat([varied.variants, new.variants]), pl.concat([keys, new.keys]))

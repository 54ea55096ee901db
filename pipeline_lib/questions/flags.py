"""Find the bank questions that shouldn't be handed out as they are. A teacher's approval overrules a flag."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from pipeline_lib.core.messages import some
from pipeline_lib.questions.absent import lacks_a_part, needs_picture
from pipeline_lib.questions.identity import content_id
from pipeline_lib.questions.record import Question

FlagName = Literal["needs_picture", "incomplete", "several_keys", "wrong_key"]

_PLAIN_NUMBER = re.compile(r"-?(\d{1,15}|\d{1,3}(,\d{3}){1,4})(\.\d{1,15}|/[1-9]\d{0,15})?")
_SPACE_OUTSIDE_A_MIXED_NUMBER = re.compile(r"(?<!\d) | (?!\d)")


class Flag(NamedTuple):
    name: FlagName
    reason: str
    """A sentence for the teacher."""


class ComputedKey(NamedTuple):
    """What the computer algebra system makes of a bank question."""

    answer: str
    solution: str
    contradicts_key: bool


def flag_bank(bank: Sequence[Question], computed: Mapping[str, ComputedKey]) -> dict[str, Flag]:
    """Return the first flag of each question that has one. `computed` and the result are by `question_id`."""
    with_one_text = defaultdict(list)
    for question in bank:
        with_one_text[content_id(question.full_text)].append(question)

    flags = {}
    for copies in with_one_text.values():
        keys = {_meaning(question.key) for question in copies if question.key}
        for question in copies:
            ours = computed.get(question.question_id)
            if ours and ours.contradicts_key:
                flag = Flag("wrong_key", f"Its key is {question.key!r}, and we calculate {ours.answer!r}.")
            elif len(keys) > 1 and not ours:  # The algebra has settled which of its copies are wrong.
                ids = some(copy.question_id for copy in copies)
                flag = Flag("several_keys", f"The questions {ids} have one text and different keys.")
            elif lacks_a_part(question.text, bool(question.options)):
                flag = Flag("incomplete", "It refers to a formula, a text or a question that isn't in it.")
            elif needs_picture(question.full_text):
                flag = Flag("needs_picture", "It refers to a picture or a table that isn't in it.")
            else:
                continue
            flags[question.question_id] = flag
    return flags


def _meaning(key: str) -> Fraction | str:
    """Return what is equal for two spellings of one key: its value if it is a number, and else its letters."""
    plain = " ".join(key.replace("$", "").casefold().split())
    if _PLAIN_NUMBER.fullmatch(plain):
        return Fraction(plain.replace(",", ""))
    return _SPACE_OUTSIDE_A_MIXED_NUMBER.sub("", plain)

"""The gates that a language model's sample passes before it is trained on, rewarded or kept as a draft.

A gate applies the checks with one course in mind. Passing them all doesn't show that a question can be solved.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import polars as pl

from pipeline_lib.questions import absent, checks
from pipeline_lib.questions.wording import mask_numbers, template

Verify = Callable[[Sequence[str], Sequence[str]], pl.DataFrame]
"""From questions and the concept ids that they are meant for, to each one's `alignment` and `predicted_concept`."""

GATES = ("malformed", "echo", "picture", "incomplete", "copy", "off_concept", "repeat")
"""In the order in which they are applied."""

_LONG_NAME_BYTES = 12  # A shorter name, such as "Area", is natural in a question.
_RARELY = 0.1
_USUALLY = 0.5
_NEARLY_ALWAYS = 0.9


class Norms(NamedTuple):
    """The shares of a concept's bank questions that have each trait. The defaults are for a concept with none."""

    asking: float = 1.0
    giving_a_number: float = 0.0
    naming_the_concept: float = 0.0


def norms_of(texts: Sequence[str], concept_name: str) -> Norms:
    return Norms(
        asking=fmean(checks.asks_something(text) for text in texts),
        giving_a_number=fmean(checks.gives_a_number(text) for text in texts),
        naming_the_concept=fmean(checks.mentions(text, concept_name) for text in texts),
    )


def echoes_the_concept(text: str, concept_name: str, norms: Norms) -> bool:
    """Whether the text is the concept's name, or holds a long name that the concept's own questions rarely do."""
    masked_name = mask_numbers(concept_name)
    if mask_numbers(text) == masked_name:
        return True
    name_is_long = len(masked_name.encode()) >= _LONG_NAME_BYTES
    return name_is_long and norms.naming_the_concept < _RARELY and checks.mentions(text, concept_name)


def is_incomplete(text: str, norms: Norms) -> bool:
    """Whether the text asks nothing, or gives no number, although the concept's own questions do."""
    lacks_a_request = norms.asking >= _USUALLY and not checks.asks_something(text)
    lacks_a_number = norms.giving_a_number >= _NEARLY_ALWAYS and not checks.gives_a_number(text)
    return lacks_a_request or lacks_a_number


class Gates:
    """The gates for one course. Courses differ, so its bank sets the norms that samples are held to."""

    def __init__(self, concepts: pl.DataFrame, bank: pl.DataFrame) -> None:
        """`concepts` has `concept_id` and `name`. `bank` has the `concept_id` and `text` of the training questions."""
        self._names: dict[str, str] = dict(concepts.select("concept_id", "name").iter_rows())
        texts_by_concept = defaultdict(list)
        for concept_id, text in bank.select("concept_id", "text").iter_rows():
            texts_by_concept[concept_id].append(text)
        self._norms = {key: norms_of(texts, self._names[key]) for key, texts in texts_by_concept.items()}
        self._bank_templates = {template(text) for text in bank["text"]}

    def first_fault(self, text: str, concept_id: str, closed: bool = True) -> str | None:
        """Name the first gate that the text fails, of those that need no verifier, or return None.

        `closed` says whether the model ended its JSON string, and so finished the question.
        """
        norms = self._norms.get(concept_id, Norms())
        if not closed or any(has_fault(text) for has_fault in checks.FAULTS_OF_FORM):
            return "malformed"
        if echoes_the_concept(text, self._names[concept_id], norms):
            return "echo"
        if absent.needs_picture(text):
            return "picture"
        if is_incomplete(text, norms):
            return "incomplete"
        if template(text) in self._bank_templates:
            return "copy"
        return None

    def examine(self, samples: Sequence[tuple[str, bool]], concept_ids: Sequence[str], verify: Verify) -> pl.DataFrame:
        """Put (text, closed) samples through the gates, each for the concept that it was written for.

        The result has `concept_id, question, alignment, predicted_concept`, and `rejected`: the first gate that the
        sample fails, or null.
        """
        texts = [text for text, _ in samples]
        verdicts = verify(texts, concept_ids)
        faults = []
        for (text, closed), meant, predicted in zip(samples, concept_ids, verdicts["predicted_concept"], strict=True):
            fault = self.first_fault(text, meant, closed)
            if fault is None and predicted != meant:
                fault = "off_concept"
            faults.append(fault)
        return pl.DataFrame(
            {
                "concept_id": pl.Series(concept_ids, dtype=pl.String),
                "question": pl.Series(texts, dtype=pl.String),
                "alignment": verdicts["alignment"],
                "predicted_concept": verdicts["predicted_concept"],
                "rejected": pl.Series(faults, dtype=pl.String),
            }
        )


def rewards(examined: pl.DataFrame, gate_weight: float) -> list[float]:
    """Return GRPO's reward for each examined sample: its alignment (Eq. 7) if it passed the gates.

    A sample that is only off its concept loses the share `gate_weight` of that, since Eq. 7 alone gives a question on
    a neighbouring concept nearly full marks. Any other fault earns 0.
    """
    share_kept = {None: 1.0, "off_concept": 1 - gate_weight}
    samples = examined.select("alignment", "rejected").iter_rows()
    return [alignment * share_kept.get(fault, 0) for alignment, fault in samples]


def reject_repeats(examined: pl.DataFrame, bank_texts: Iterable[str]) -> pl.DataFrame:
    """Also reject copies of any bank question, held out or not, and all but the first sample of each template."""
    bank_templates = {template(text) for text in bank_texts}
    passed_templates = set()
    faults = []
    for text, fault in examined.select("question", "rejected").iter_rows():
        if fault is None:
            own_template = template(text)
            if own_template in bank_templates:
                fault = "copy"
            elif own_template in passed_templates:
                fault = "repeat"
            passed_templates.add(own_template)
        faults.append(fault)
    return examined.with_columns(rejected=pl.Series(faults, dtype=pl.String))

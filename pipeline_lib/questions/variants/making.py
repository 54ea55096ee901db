"""Make variants of a bank's questions, and check its keys on the way."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from random import Random
from string import ascii_uppercase

from pipeline_lib.core.messages import progress
from pipeline_lib.questions.flags import ComputedKey, flag_bank
from pipeline_lib.questions.identity import content_id, variant_id
from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.algebra.reading import read_algebra
from pipeline_lib.questions.variants.exercise import Exercise, Version
from pipeline_lib.questions.variants.varied_bank import VariedBank
from pipeline_lib.questions.variants.word_problems.reading import read_word_problems
from pipeline_lib.questions.wording import without_names

_DIFFICULTIES_IN_TURN = ("medium", "easy", "hard")
_DRAWS_PER_VARIANT = 3
_FEWEST_DRAWS = 9


def compute_keys(bank: Sequence[Question]) -> tuple[dict[str, ComputedKey], dict[str, Exercise]]:
    """Work out the bank's bare mathematics. Return its answers, and the exercises that can be varied, by id."""
    keys = {}
    exercises = {}
    for question in progress(bank, "Checking keys"):
        reading = read_algebra(question)
        if reading is None:
            continue
        if reading.exercise or reading.contradicts_key or question.key is None:
            keys[question.question_id] = ComputedKey(reading.answer, reading.solution, reading.contradicts_key)
        if reading.exercise:
            exercises[question.question_id] = reading.exercise
    return keys, exercises


def vary_bank(
    bank: Sequence[Question],
    per_question: int,
    seed: int,
    difficulty: str | None = None,
    only: Collection[str] | None = None,
) -> VariedBank:
    """Make up to `per_question` variants of each question, or of `only` those ids. A flagged question gets none.

    With no `difficulty`, medium, easy and hard versions take turns. No two variants are the same question, and none
    is a bank question. Asking for more gives the same first ones.
    """
    wanted = [question for question in bank if only is None or question.question_id in only]
    keys, algebra = compute_keys(wanted)
    flags = flag_bank(bank, keys)
    settled = keys.keys() | flags.keys()
    stories = [question for question in bank if question.question_id not in settled]
    exercises = read_word_problems(stories) | algebra

    taken = {content_id(question.text) for question in bank}
    variants: list[Question] = []
    for original in progress(wanted, "Making variants"):
        if original.question_id in flags or original.question_id not in exercises:
            continue
        rng = Random(f"{seed}:{content_id(original.full_text)}")
        draws = max(per_question * _DRAWS_PER_VARIANT, _FEWEST_DRAWS)
        difficulties = list(islice(cycle([difficulty] if difficulty else _DIFFICULTIES_IN_TURN), draws))
        new = _new_variants(original, exercises[original.question_id], difficulties, rng, taken)
        variants += islice(new, per_question)
    return VariedBank.of(wanted, keys, flags, variants)


def _new_variants(
    original: Question, exercise: Exercise, difficulties: Sequence[str], rng: Random, taken: set[str]
) -> Iterator[Question]:
    """Draw a version at each difficulty, and yield those that are new, adding their texts' ids to `taken`."""
    own_numbers = {without_names(original.text)}
    for difficulty in difficulties:
        version = exercise.draw(rng, difficulty)
        if version is None or content_id(version.text) in taken or without_names(version.text) in own_numbers:
            continue
        variant = _as_question(version, original, difficulty)
        if variant is not None:
            taken.add(content_id(version.text))
            own_numbers.add(without_names(version.text))
            yield variant


def _as_question(version: Version, original: Question, difficulty: str) -> Question | None:
    """Make a version into a record, with as many options as its original. With too few slips there is none."""
    options: list[str] = []
    answer = version.answer
    if original.options:
        slips = [slip for slip in dict.fromkeys(version.slips) if slip != version.answer]
        options = [version.answer, *slips][: len(original.options)]
        if len(options) < len(original.options):
            return None
        Random(version.text).shuffle(options)  # So the same text is the same question, whichever run makes it.
        answer = ascii_uppercase[options.index(version.answer)]

    variant = Question(
        question_id="",
        concept_id=original.concept_id,
        text=version.text,
        source="variant",
        options=tuple(options),
        answer=answer,
        solution=version.solution,
        difficulty=difficulty,
        origin=original.question_id,
        origin_digest=original.digest,
        check="formula",
    )
    return replace(variant, question_id=variant_id(original.question_id, variant.full_text))

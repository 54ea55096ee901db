"""Finding new numbers for a story, by trying many at once and keeping those that meet every condition."""

import zlib

import numpy as np
from numpy.typing import NDArray

from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.fixed import fixed_slots
from pipeline_lib.questions.variants.word_problems.formulas import Column, Trials, slots, steps
from pipeline_lib.questions.variants.word_problems.numerals import is_whole
from pipeline_lib.questions.variants.word_problems.plan import Plan
from pipeline_lib.questions.variants.word_problems.ranges import choices
from pipeline_lib.questions.variants.word_problems.sense import conditions
from pipeline_lib.questions.variants.word_problems.story import Story

_ROUNDS = ((300, 0.0), (3000, 0.25), (6000, 0.55))
"""How many trials each round makes, and each number's chance of keeping its value in them."""
_ENOUGH = 12
_MOST_KEPT = 100


def free_groups(story: Story, plan: Plan) -> list[list[int]]:
    """Group the slots of equal numbers, which change together, and leave out the groups that may not change."""
    groups: dict[tuple[float, bool], list[int]] = {}
    for slot, number in enumerate(story.numbers):
        groups.setdefault((number.value, number.role == "numerator"), []).append(slot)
    held = fixed_slots(story) | plan.held
    held.update(first.slot for first, second in plan.agreements if second.operator == "constant")
    used = {*slots(plan.formula), *(slot for pair in plan.agreements if not pair[0].is_step for slot in slots(pair[0]))}
    used.update(slot for slot, _ in plan.derived)
    return [group for group in groups.values() if held.isdisjoint(group) and not used.isdisjoint(group)]


def sound_numbers(story: Story, answer: Answer, plan: Plan, groups: list[list[int]], difficulty: str) -> Trials:
    """Find up to a hundred distinct sets of numbers for a story. They depend on nothing but the arguments."""
    generator = np.random.default_rng(zlib.crc32(f"{difficulty} {story.text}".encode()))
    options = [_shared_choices(story, group, difficulty) for group in groups]
    found: dict[tuple[float, ...], None] = {}
    with np.errstate(all="ignore"):
        for count, chance_to_keep in _ROUNDS:
            numbers = np.repeat([[float(number.value)] for number in story.numbers], count, axis=1)
            for group, values in zip(groups, options, strict=True):
                drawn = values[generator.integers(len(values), size=count)]
                numbers[group] = np.where(generator.random(count) < chance_to_keep, numbers[group[0]], drawn)
            _make_divisions_exact(numbers, plan, groups, options)
            for slot, formula in plan.derived:
                numbers[slot] = Trials(numbers)[formula]
            is_sound = np.ones(count, dtype=bool)
            for condition in conditions(story, answer, plan, Trials(numbers), difficulty):
                is_sound &= condition
            for slot, _ in plan.derived:
                is_sound &= numbers[slot] > 1
            found.update(dict.fromkeys(map(tuple, numbers[:, is_sound][:, : 3 * _MOST_KEPT].T.tolist())))
            if len(found) >= _ENOUGH:
                break
    return Trials(np.array(list(found)[:_MOST_KEPT]).reshape(-1, len(story.numbers)).T)


def _shared_choices(story: Story, group: list[int], difficulty: str) -> Column:
    values = choices(story, story.numbers[group[0]], difficulty)
    for slot in group[1:]:
        values = np.intersect1d(values, choices(story, story.numbers[slot], difficulty))
    return values if len(values) else np.array([story.numbers[group[0]].value])


def _make_divisions_exact(
    numbers: NDArray[np.float64], plan: Plan, groups: list[list[int]], options: list[Column]
) -> None:
    """Move each whole number that is divided exactly to the nearest multiple in its range: chance seldom finds one."""
    for step in steps(plan.formula):
        if step.operator != "/" or not is_whole(step.value) or not is_whole(step.parts[1].value):
            continue
        for group, values in zip(groups, options, strict=True):
            if step.parts[0].slot in group:
                divisor = Trials(numbers)[step.parts[1]]
                multiple = np.rint(numbers[group[0]] / divisor) * divisor
                is_usable = (multiple >= values.min()) & (multiple <= values.max()) & (multiple == np.rint(multiple))
                numbers[group] = np.where(is_usable, multiple, numbers[group[0]])

"""The values that one number of a story may take, by its size, its roundness and its unit."""

import math
import re
from collections.abc import Sequence

import numpy as np

from pipeline_lib.questions.variants.word_problems.formulas import Column
from pipeline_lib.questions.variants.word_problems.numerals import decimal_places, is_whole
from pipeline_lib.questions.variants.word_problems.sense import ABOUT_AGES
from pipeline_lib.questions.variants.word_problems.story import Number, Story

_FACTORS = {"easy": (0.4, 1.0), "medium": (0.6, 1.4), "hard": (1.0, 1.8)}
_CLOSE_FACTORS = {"easy": (0.75, 1.0), "medium": (0.8, 1.2), "hard": (1.0, 1.25)}
"""For what can't vary much and still be believed, such as an age, a speed or somebody's height."""
_LEEWAY = {"easy": 0, "medium": 3, "hard": 5}
"""How many of its own steps a small number may grow by, whatever the factor."""
_PERCENTS = {
    "easy": (10, 20, 25, 50),
    "medium": (10, 20, 25, 30, 40, 50, 60, 75, 80),
    "hard": (5, 15, 35, 45, 55, 65, 85),
}
_DENOMINATORS = {"easy": (2, 3, 4, 5), "medium": (3, 4, 5, 6, 7, 8, 9, 10, 11), "hard": (7, 8, 9, 10, 11, 12, 13, 15)}
_TOPS_OF_LEVELS = (12, 20, 100, 1000)
"""Only a hard version goes beyond the times tables, or beyond sums within 20, 100 or 1000."""
_ALWAYS_EASY = 5
_FEWEST_GRAINS = 4
_MOST_CHOICES = 2000

_CLOSE_AFTER = re.compile(
    r" ?(times (that|the age|as old)|years|mph|km/h|(miles|kilomet\w+|km) (per|an) hour"
    r"|degrees|\w+ (tall|high)|(\w+ )?of sleep)"
)
_CLOSE_BEFORE = re.compile(r"\b(weighs?|weighed|weighing|weight \w+|height \w+|sleeps?|slept) (\w+ )?$")
_UNIT_CEILINGS = (
    (re.compile(r"[- ](hours?|hrs?)\b"), (8, 12, 24)),
    (re.compile(r"[- ](work ?|school )?(days?|nights?|times (a|per|each|every) week)\b"), (7, 28, 365)),
    (re.compile(r"[- ](work ?days?|days? (a|per|each|every|work) week)\b"), (5,)),
    (re.compile(r"[- ](months?)\b"), (12,)),
    (re.compile(r"[- ](weeks?)\b.*month"), (4,)),
    (re.compile(r"[- ](weeks?)\b"), (52,)),
    (re.compile(r"[- ](minutes?|seconds?)\b"), (59,)),
    (re.compile(r" (m|met(er|re)s) tall"), (2,)),
    (re.compile(r" (feet|ft) tall"), (6,)),
    (re.compile(r" (inches|cm|centimet(er|re)s) tall"), (78, 200)),
    (re.compile(r" (cents?)\b"), (99,)),
    (re.compile(r" (ones|tens|hundreds|thousands|tenths)\b"), (9,)),
    (re.compile(r" (\w+ )?(brothers|sisters|siblings|sons|daughters|children|kids)\b"), (5,)),
    (re.compile(r" times (a|per|each|every) day\b"), (4,)),
)
"""Units, and the bounds that a number in that unit stays under if it began so."""


def choices(story: Story, number: Number, difficulty: str) -> Column:
    """List the values that a number may take. The list is never empty."""
    values: Sequence[float]
    if number.style.form == "clock":
        values = _times(number)
    elif number.role == "percent" and number.value % 5 == 0:
        values = [p for p in _PERCENTS[difficulty] if number.value / 3 <= p <= min(3 * number.value, number.value + 30)]
    elif number.role == "denominator" and number.value <= max(_DENOMINATORS["hard"]):
        values = list(_DENOMINATORS[difficulty])
    elif number.role == "numerator":
        values = list(range(1, int(number.value) + 3 + _LEEWAY[difficulty] // 2))
    else:
        return _amounts(story, number, difficulty)
    return np.array(values or [number.value], dtype=float)


def _times(number: Number) -> list[int]:
    """List the times within an hour or two that are on the same side of noon. A whole hour stays whole."""
    minutes = int(number.value)
    grain = 60 if minutes % 60 == 0 else 5
    if minutes // 60 in (0, 12):
        return [minutes]
    earliest, latest = (60, 12 * 60) if minutes < 12 * 60 else (13 * 60, 24 * 60)
    nearby = range(minutes // grain * grain - 120, minutes + 121, grain)
    return [time for time in nearby if earliest <= time < latest and (time % 60 == 0) == (grain == 60)]


def _amounts(story: Story, number: Number, difficulty: str) -> Column:
    value = number.value
    after = story.after(number)
    is_close = story.says(ABOUT_AGES) or _CLOSE_AFTER.match(after) or _CLOSE_BEFORE.search(story.before(number))
    least, most = (_CLOSE_FACTORS if is_close else _FACTORS)[difficulty]
    grain = _grain(story, number)
    highest = max(most * value, value + grain * (1 if is_close else _LEEWAY[difficulty]))
    if is_whole(value) and not is_close:
        highest = max(highest, _ALWAYS_EASY)
    if difficulty != "hard":
        highest = min([highest, *(top for top in _TOPS_OF_LEVELS if value <= top)])
    highest = min(highest, _ceiling(story, number))
    first = max(math.ceil(least * value / grain), 2 if grain == 1 else 1)
    last = math.floor(highest / grain + 1e-9)
    stride = 1 + max(0, last - first) // _MOST_CHOICES
    values: Column = np.round(grain * np.arange(first, last + 1, stride, dtype=np.float64), 6)
    if grain < 1:
        values = values[(values != np.rint(values)) & ((values < 1) == (value < 1))]
    return values if len(values) else np.array([value])


def _ceiling(story: Story, number: Number) -> float:
    if number.role == "percent":
        return 99
    if number.value < 10 and story.says(r"\bdigits\b"):
        return 9
    after = story.after(number)
    bounds = [bound for unit, bounds in _UNIT_CEILINGS if unit.match(after) for bound in bounds]
    return min((bound for bound in bounds if number.value <= bound), default=math.inf)


def _grain(story: Story, number: Number) -> float:
    """Find the step in which a number is round: 100 for 600, 5 for 35, 1 for 37, and 0.25 for 3.75."""
    value = number.value
    if story.says(r"nearest|\bdigit|decimal"):
        return 10.0**-number.style.places
    places = decimal_places(value)
    if places == 0:
        grains = [multiple * 10**power for power in range(8) for multiple in (1, 5)]
        return max(grain for grain in grains if grain == 1 or (value % grain == 0 and value >= _FEWEST_GRAINS * grain))
    if places == 1 and number.style.places == 2 and is_whole(2 * value):
        return 0.25
    if places == 2:
        return next(grain for grain in (0.25, 0.05, 0.01) if is_whole(value / grain))
    return 10.0 ** -(places or 4)

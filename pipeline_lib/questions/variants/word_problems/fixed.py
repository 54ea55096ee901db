"""Which of a story's numbers have to stay as they are: labels, facts of the world, and counts of what it lists."""

import re

from pipeline_lib.questions.variants.word_problems.cues import implied_constants
from pipeline_lib.questions.variants.word_problems.names import people_in
from pipeline_lib.questions.variants.word_problems.story import Number, Story

_MONTH = r"(january|february|march|april|may|june|july|august|september|october|november|december)"
_LABEL_BEFORE = re.compile(
    rf"(\b(grade|room|route|chapter|level|channel|class|day|week|gate|platform|apartment|size|no\.|{_MONTH}) |#|[a-z])$"
)
_LABEL_AFTER = re.compile(
    rf"(st|nd|rd|th|ers)\b| {_MONTH}\b(?<!may)| ?[ap]\.?m\b| o'clock|-?d\b|[- ]digit|-sided|-star"
)
_YEAR_BEFORE = re.compile(r"\b(in|year|since|of|from|to|by|until|and|is|between) $")
_UNIT_AFTER = re.compile(r" (sq|[a-z]+s\b(?<! was)(?<! is)(?<! as)(?<! has)|f[eo]+t|people|[ck]?m\b|k?g\b|ml\b)")
_FACT_AFTER = re.compile(
    r"[- ](\w+ )?(legs?|legged|wheels?|wheeled|wheelers?|sides|wings|arms|fingers|toes|eyes|ears|paws|tires|tyres|"
    r"tentacles|corners|seasons|continents|planets|innings|quarters of|meals|semesters|parents|grandparents)\b"
    r"|[- ]?(dollars? |euros? |pound |cents? |p )?(bills?|notes?|coins? (?=each)|stamps? (?=each))\b"
    r"| (\w+ ){0,2}(in|to|of) (a|an|one|1|each|every|the) (dozen|week|year|hour|minute|foot|yard|mile|deck|rainbow|"
    r"alphabet|gallon|pound|kilo\w+|met(er|re)|dollar|pair)\b"
    r"| times (as (tall|heavy|fast)|(her|his|their) (height|weight))"
    r"| players (on|in|per) (each|an?|every|the)?|-(point|pointers?)\b| ?(°|degrees? (f|c))"
)
_FACT_BEFORE = re.compile(
    r"(density of|speed of (light|sound) is"
    r"|(pays?|paid|paying) (\w+ ){0,3}with|coins? (\w+ )?worth|nearest|deck of) (an? )?[$£€]?$"
)
_UNIT = (
    r"(inch(es)?|in|f[eo]+t|ft|yards?|miles?|(\w+)?met(er|re)s?|[ckm]?m|(\w+)?grams?|[km]?g|pounds?|lbs?|ounces?|oz|tons?"
    r"|(\w+)?lit(er|re)s?|m?l|gallons?|quarts?|pints?|cups?|t\w+spoons?|acres?|hectares?|knots?|stones?"
    r"|seconds?|minutes?|hours?|days?|weeks?|months?|years?|decades?|centur\w+|dozens?|dollars?|cents?)"
)
_ONE_UNIT = rf"\b(1|one|an?|each|every) {_UNIT}"
_CONVERSION_BEFORE = re.compile(rf"{_ONE_UNIT} (is|equals|has|contains|makes)\b[a-z ]{{0,25}}$")
_CONVERSION_AFTER = re.compile(rf" {_UNIT} (is|are|equals?|makes?|in|to)\b[a-z ]{{0,15}}{_ONE_UNIT}\b")
_CONVERSION_FACTORS = (0.0254, 0.3048, 0.454, 0.621, 1.6, 1.609, 1.61, 2.2, 2.54, 3.28, 3.785, 9.8, 30.48, 1760, 5280)
_WELL_KNOWN = (
    (r"\bdecks?\b|playing cards", (52, 13)),
    (r"rainbow", (7,)),
    (r"alphabet", (26,)),
    (r"\bpianos?\b", (88, 52, 36)),
    (r"guitar|\b(die|dice)\b", (6,)),
    (r"chess", (64, 32, 16)),
    (r"marathon", (26, 26.2, 42, 13, 13.1)),
    (r"\bboil|freez(es|ing)", (100, 212, 32)),
    (r"\bstates\b", (50,)),
    (r"\b(bones|teeth)\b", (206, 32, 20)),
    (r"(soccer|football|cricket|hockey|baseball|basketball|volleyball|rugby).* players", (5, 6, 9, 11, 15)),
    (rf"({_MONTH}|month|year).*\bdays\b|\bdays\b.*({_MONTH}|month|year)", (28, 29, 30, 31, 365, 366)),
)
"""Wording, and the numbers that everybody knows to go with it."""
_BANKNOTES = (5, 10, 20, 50, 100)
_SPORT = r"touchdown|goal|basket|free throw|\bwins?\b|soccer|football"
_JOURNEY = re.compile(r"\b(?:from|between|in) [A-Z][a-z]+\b(?!['’])[^.?!]{0,60}\b(?:to|and|in) [A-Z][a-z]+\b(?!['’])")
_POINTS_BACK = re.compile(r"\b(the|these|those|all|both|other|first|last|next|remaining) $")
_ENUMERATING = (
    r"\b(first|second|third|fourth|other|another|former|latter|both|either|one of|1st|2nd|last one|respectively)\b"
)
_LIST = re.compile(r"(?:, [^,.?!]{1,40}){1,8}?,? (?:and|or) ")
_IN_A_LIST = re.compile(r"( [a-z]+){0,4}, \$?\d")
_INTRODUCES_A_LIST = re.compile(r"( [a-z]+){1,4} ?[:;(–—]| (\w+ )?(kinds|types|flavou?rs|colou?rs|species)")
_PEOPLE = re.compile(
    r" (\w+ )?(of|friends|people|kids|children|boys|girls|\w*(sons|ers|ors|ants|ents|men|ings|ins|mates))\b"
)
_LATER_ORDINALS = ("third|3rd|last", "fourth|4th", "fifth|5th", "sixth|6th", "seventh|7th", "eighth|8th")
_DAY_OR_MONTH = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|" + _MONTH)
_LARGEST_LISTED = 7
_FIRST_YEAR = 1400
_LAST_YEAR = 2100


def is_label(story: Story, number: Number) -> bool:
    """Whether a number names something, as in "Grade 3", "the 2nd day" or "in 1999", and measures nothing."""
    if number.style.form == "clock" or number.role not in ("plain", "ratio"):
        return False
    before = story.before(number)
    after = story.after(number)
    may_be_a_year = _FIRST_YEAR <= number.value <= _LAST_YEAR and not number.style.has_commas
    if may_be_a_year and _YEAR_BEFORE.search(before) and not _UNIT_AFTER.match(after):
        return True
    if _LABEL_AFTER.match(after):
        return True
    is_counted = re.search(r"\b(each|every|per|a|one|first|second|third|next|last|the|that|this) \w+ $", before)
    return _LABEL_BEFORE.search(before) is not None and not is_counted


def fixed_slots(story: Story) -> set[int]:
    constants = implied_constants(story)
    return {
        slot
        for slot, number in enumerate(story.numbers)
        if number.role == "term"
        or (number.value in (0, 1) and number.role != "numerator")
        or (number.role == "percent" and number.value >= 100)
        or (number.value in constants and number.role == "plain")
        or is_label(story, number)
        or _is_fact(story, number)
        or counts_what_is_listed(story, number)
    }


def _is_fact(story: Story, number: Number) -> bool:
    """Whether a number is so in the world, and not just in the story."""
    before = story.before(number)
    after = story.after(number)
    if _FACT_AFTER.match(after) or _FACT_BEFORE.search(before):
        return True
    if _states_a_conversion(number, before, after):
        return True
    if any(number.value in values and story.says(wording) for wording, values in _WELL_KNOWN):
        return True
    is_on_the_map = re.match(r"[- ](mile|kilomet|km)", after) and _JOURNEY.search(story.text)
    is_a_score = after.startswith(" point") and number.value <= _LARGEST_LISTED and story.says(_SPORT)
    is_a_note = number.value in _BANKNOTES and story.asks(r"\bchange\b") and before.rstrip().endswith(("$", "£", "€"))
    shifts_the_point = before.endswith(" by ") and number.value in (10, 100, 1000) and story.says(r"\d\.\d")
    return bool(is_on_the_map or is_a_score or is_a_note or shifts_the_point)


def _states_a_conversion(number: Number, before: str, after: str) -> bool:
    """Whether a number says how much of one unit makes another, as in "1 inch is 2.54 cm"."""
    has_unit = re.match(rf" {_UNIT}\b", after) is not None
    follows_one_unit = _CONVERSION_BEFORE.search(before) is not None
    return (has_unit and (follows_one_unit or number.value in _CONVERSION_FACTORS)) or bool(
        _CONVERSION_AFTER.match(after)
    )


def counts_what_is_listed(story: Story, number: Number) -> bool:
    """Whether a small number may be saying how many people, days or items the story goes on to name."""
    if number.role != "plain" or number.value > _LARGEST_LISTED or story.says(r"\bdigits\b|\btens\b|pattern|sequence"):
        return False
    before = story.before(number)
    after = story.after(number)
    if before.endswith(("$", "£", "€")):
        return False
    counts = _lengths_of_lists(story.text[number.end :], may_be_inside=bool(_IN_A_LIST.match(after)))
    if _PEOPLE.match(after):
        people = len(people_in(story.text))
        counts.update((people - 1, people) if people > 2 else (people,))
    if re.match(r"[- ](\w+ )?(day|month|night)", after):
        counts.add(len({match[0] for match in _DAY_OR_MONTH.finditer(story.words)}))
    if story.says(_ENUMERATING):
        counts.add(2)
    for position, word in enumerate(_LATER_ORDINALS, 3):
        if story.says(rf"\bthe ({word})\b(?![- ]grade)"):
            counts.update((position - 1, position))
    if story.says(r"\b(average|mean)\b"):
        counts.update(range(2, len(story.numbers) + 1))
    return number.value in counts or bool(_INTRODUCES_A_LIST.match(after) or _POINTS_BACK.search(before))


def _lengths_of_lists(text: str, may_be_inside: bool) -> set[int]:
    """Find how long each list in a text may be. The first is passed over if the text starts within it."""
    lengths: set[int] = set()
    for match in list(_LIST.finditer(text))[may_be_inside:]:
        commas = match[0].removesuffix("and ").removesuffix("or ").rstrip(", ").count(",")
        lengths.update(range(3, commas + 3))
    return lengths

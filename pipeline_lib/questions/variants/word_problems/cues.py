"""What a story's wording suggests: the constants that it takes for granted, and the operations that it calls for."""

import re

from pipeline_lib.questions.variants.word_problems.story import Story

_HOURS = r"\b(hours?|hourly|hrs?|mph)\b|\d:\d\d"
_MINUTES = r"\b(minutes?|mins?)\b|\d:\d\d"
_DAYS = r"days?\b|daily|night|morning|evening"
_YEARS = r"year|annual"
_FEET = r"\b(feet|foot|ft)\b"
_MONEY = r"\$|dollar|\bcents?\b|money"
_COINS = r"\bcents?\b|penn(y|ies)|nickel|dime|quarter"

_CONSTANTS: list[tuple[float, tuple[str, ...]]] = [
    (2, (r"perimeter|radius|diameter|round.?trip|and back\b|back and|\b(legs|wheels|eyes|ears|wings)\b",)),
    (2, (r"around|fenc|border", r"rectang|\bwide\b|width|\d \w+ by \d")),
    (2, (r"triang", r"\barea\b")),
    (2, (r"\bpairs?\b", r"how many (?!(\w+ )?pairs)|\b(shoes|socks|gloves|earrings)\b.*\beach\b")),
    (2, (r"\bpints?\b", r"\b(cups?|quarts?)\b")),
    (3, (r"\byards?\b", _FEET)),
    (3, (r"equilateral|tricycle",)),
    (3.14, (r"circle|circular|radius|diameter|circumference",)),
    (4, (r"\bsquare\b", r"perimeter|side|around|fenc")),
    (4, (r"\b(legs|wheels|tires|tyres|paws|quarters?|quarterly|quarts?)\b",)),
    (4, (r"week", r"month")),
    (5, (r"pentagon",)),
    (6, (r"hexagon|\bcube\b",)),
    (5, (r"nickel|weekday|monday (to|through) friday",)),
    (6, (r"\blegs\b", r"insect|\bants?\b|beetle|\bbees?\b")),
    (7, (r"\bweek(s|ly)?\b", r"\b(every)?days?\b|daily|night|morning|evening")),
    (8, (r"spider|octopus|octagon|gallon.*pint|pint.*gallon",)),
    (10, (r"\bdimes?\b|decade|tenths",)),
    (10, (r"\bmm\b|millimet", r"\bcm\b|centimet")),
    (12, (_YEARS, r"month")),
    (12, (_FEET, r"inch|\d[”\"]")),
    (16, (r"ounce|\boz\b", r"pound|\blbs?\b")),
    (24, (_HOURS + "|" + _MINUTES, _DAYS)),
    (25, (r"\bquarters?\b",)),
    (30, (r"month|april|june|september|november", _DAYS)),
    (52, (_YEARS, r"week")),
    (60, (_HOURS, _MINUTES)),
    (60, (r"\bseconds\b|(per|a|every|each|one) second\b", _MINUTES)),
    (100, (_COINS, _MONEY)),
    (100, (r"\bcm\b|centimet", r"\bm\b|\bmet(er|re)")),
    (100, (r"centur|hundredths",)),
    (180, (r"angle", r"degree|°")),
    (365, (_YEARS, _DAYS)),
    (1000, (r"kilo|\bk[gm]\b", r"\b(grams?|g|m|met(er|re)s?)\b")),
    (1000, (r"milli|\bm[lg]\b", r"\b(grams?|g|l|lit(er|re)s?)\b")),
    (2000, (r"\btons?\b", r"pound")),
]
"""Each constant, and the patterns that a story has to match, all of them, for it to be taken for granted."""
_COMPILED_CONSTANTS = [(value, [re.compile(pattern) for pattern in patterns]) for value, patterns in _CONSTANTS]

_GROUPING_WORDINGS = [
    r"\b(each|every|everyday|per|apiece|daily|weekly|monthly|rate|average|mph|at a time)\b",
    r"\b(an?|one|1) (day|week|month|year|hour|minute|second|piece|pound|gallon|mile)\b|\b(one|1) \w+",
    r"\b(equal|equally|evenly|same|into|among)\b|shar(e|ing)|split|divi[ds]|distribut",
    r"\b([a-z]+s|row|group|pack|box|bag|set) of \W?(\d|two|three|four|five|six|seven|eight|nine|ten|twelve)",
    r"\b(holds?|fits?|costs?|capacity|ways|combinations)\b",
    r"\b(times|twice|half|dozen|ratio|fraction)\b|multipl|product|quotient|doubl|tripl|%|percent|\d/\d",
    r"\b(area|square|perimeter|volume)\b",
]
_GROUPING = "|".join(_GROUPING_WORDINGS)
_COMPARING = r"\b(more|less|fewer|\w+er) (\w+ ){0,4}than\b|\bas (many|much|\w+ as)\b"
_SHARE = r"%|percent|fraction|\d/\d|half|third|quarter|fourth|fifth"
_SHAPE = r"\bsquare\b(?! (f|m|c|in|k|y|u))|radius|diameter|cube|perimeter"
_TOTAL = r"total|together|in all|combined|both|\bsum\b|they|left|remain"
_MAY_DOUBLE = r"\bboth\b|every other|weekend|couple|twin|\band \w+ (\w+ ){0,6}each\b"
_LEFT_OVER = r"left|remain|extra|\blast\b|(not|n't) (\w+ )?(full|fill)|keep|spare|partial|wouldn't"
_MATCHED_AMOUNTS = r"(same|equal) (number|amount) of (each|[a-z ,]{1,40} (and|as) )"
GREATEST = r"\b(greatest|largest|longest|biggest|maximum|highest)\b(?! of)|\bthe most\b|as (\w+) as possible"
LEAST = r"\b((?<!at )least|smallest|minimum|fewest|shortest|lowest|again|next time|same (time|day)|meet|coincide)\b"
ALIKE = (
    r"\b(same|equal|equally|evenly|identical|both|together|again|left over|remainder|square|meet|every|exactly"
    r"|all of|only)\b"
)
"""With `GREATEST` or `LEAST`, the wording of a common factor or a common multiple."""

UNSUGGESTED = 2.0
"""The extra cost of an operation that nothing in the wording calls for."""


def implied_constants(story: Story) -> list[float]:
    """List the constants that the story may take for granted, such as 60 where it speaks of hours and minutes."""
    values = [value for value, patterns in _COMPILED_CONSTANTS if all(p.search(story.words) for p in patterns)]
    return list(dict.fromkeys(values))


def may_double(story: Story) -> bool:
    """Whether something in the story may count twice without its saying so outright."""
    return story.says(_MAY_DOUBLE)


def may_reuse_a_number(story: Story) -> bool:
    """Whether a number may well be needed twice, as the 6 is in "Ann has 6, and Bo has 2 more. How many in all?"."""
    facts = story.words.removesuffix(story.question) or story.words
    compares = re.search(_COMPARING + r"|\d (more|less|fewer)\b", story.words if "if " in story.question else facts)
    return bool(compares and story.asks(_TOTAL)) or story.says(_SHARE) or story.says(_SHAPE)


def operator_costs(story: Story) -> dict[str, float]:
    """Price each operation that the story could involve. A plain sum costs 1."""
    is_grouping = story.says(_GROUPING) or bool(implied_constants(story))
    scaling = 1.0 if is_grouping else 1.0 + UNSUGGESTED / 2
    costs = {"+": 1.0, "-": 1.0, "*": scaling, "/": scaling}
    if is_grouping:
        costs["floor"] = 2.0
        costs["ceiling"] = 2.0
        costs["remainder"] = 1.75 if story.asks(_LEFT_OVER) else 2.0 + UNSUGGESTED
        costs["shortfall"] = 2.5 if story.asks(r"more|left|extra") else 2.0 + UNSUGGESTED
    if story.says(GREATEST) or story.says(r"\b(same|equal|identical) (length|size|width|groups|pieces)"):
        costs["gcd"] = 1.25
    repeats = story.asks(r"\b(both|same|together|until)\b") and story.says(r"\bevery\b")
    if repeats or story.says(LEAST) or story.says(_MATCHED_AMOUNTS):
        costs["lcm"] = 1.25
    return costs

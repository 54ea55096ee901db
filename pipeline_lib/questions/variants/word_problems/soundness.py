"""Telling a whole, plain word problem from one that is garbled, leans on something absent, or is bare mathematics."""

import re
from itertools import permutations

from pipeline_lib.questions.absent import needs_picture
from pipeline_lib.questions.checks import FAULTS_OF_FORM
from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.names import CAPITALISED, people_in
from pipeline_lib.questions.variants.word_problems.numerals import LARGEST_VALUE, decimal_places
from pipeline_lib.questions.variants.word_problems.story import Story

_LONGEST_TEXT = 900
_FEWEST_WORDS = 3
_MOST_NUMBERS = 12

_WRAPPED_NUMBER = re.compile(r"\$\$ ?(?:(?:\\\$)?[\d.,]+(?:\\?%)?|\\d?frac\{\d+\}\{\d+\}) ?\$\$")
_NOTATIONS = [
    r"\$\$|[\\=^<>{}_|*+#\[\]]|\d[xyn]\b",  # Symbols and unknowns.
    r"[^\x20-\x7e\s’‘“”£€°–—é]",  # Another script, or a sign such as ½.
    r"(?<![\w%])[-–]\$?\d|\d ?[-–x] ?\d",  # A negative number, a range, or a size such as 4x6.
    r"\d{10}|\d/\d+/|\d\.\d+\.\d|\b0\d(?<!:0\d)(?<![.,]0\d)",  # A huge number, a date, or a code.
    r"\d, \d{3}\b(?!,| and| or)(?<!\d, \d{3}, \d{3})|\d \d{3}\b|\d,\d\d?\b",  # Thousands that could be two numbers.
    r"[$£€][a-z]",  # An amount in words after a currency's sign.
    r"\d ?/ \d|\d /\d",  # A fraction with spaces in it.
]
_NOTATION = re.compile("|".join(_NOTATIONS))
_ASKS = r"\?|\b(find|calculate|determine|compute|work out|round|how|what)\b"
_CONTINUATIONS = [
    r"\W*((if|when|after|as|since|while) )?(he|she|they|his|her|their)\b",
    r"\W*(then|lastly|finally|next,|next on|also|again|still|afterwards?|later|meanwhile|now|but|and|so)\b",
    r"\W*(the (next|following)|(last|next) stop)\b",
    r"\W*(after|being|for|on|at|in|during|upon|having|with|last) [^,.?!]{1,50}, (he|she|they)\b",
    r"[^.?!]*?\b(also|as well|again)\b(?<!and also)[^.?!\d]*[.?!]",
]
"""Openings that carry on from a question before."""
_CONTINUES_ANOTHER = re.compile("|".join(_CONTINUATIONS))
_POINTS_ELSEWHERE = (
    r"\b(table|list|menu|information|data) (below|above)|\b(previous|above|preceding) (problem|question|exercise)"
    r"|\bshown\b|\bof the (following|these)\b|\bwhich of\b"
)
_TANGLED_QUESTION = r"difference between the number of .*\b(that|when|he|she)\b|\bplus extra\b|\bis having\b"
_PRONOUN = re.compile(r"\b(he|she|his|her)\b", re.IGNORECASE)
_SOMEBODY = re.compile(
    r"(?<=[a-z,] )[A-Z][a-z]+|\A(?!(Using|Next|If|When|After|For|With|On|At|In)\b)[A-Z][a-z]+"
    r"|\b(\w+(er|or|ist|ian|ant|ent|man)|man|boy|girl|child|chef|mom|dad|friend|coach)\b"
)
"""A name, or a word for a person, that a later pronoun may stand for."""
_OUT_OF_REACH = (
    r"\b(equation|inequality|expression|variable|varies|slope|polynomial|function|probability|compound\w*|hypotenuse"
    r"|right triangle|diagonal|negative|below zero|integers?|enter|translate|reciprocal|square root|squared|cubed"
    r"|times (more|less|fewer|smaller|younger)|populat(ed|ion)|dosage|dose|prescri\w+)\b"
)
"""Wording of mathematics that isn't understood here, of ambiguous comparisons, and of figures not to be invented."""
_REAL_WORLD = re.compile(
    r"\b(Earth|Mars|Jupiter|Venus|Moon|Sun|Mount|Mt|Everest|Eiffel|Tower|Burj|Empire State|Statue|Nile|Amazon"
    r"|Olympic\w*|Civil War|World War|President|Great Wall|Titanic|Palace|Fahrenheit|Celsius|United States"
    r"|According to|NBA|NFL|MLB|Guinness|World Record)\b"
)
_MEASURES = (
    r"\b(met(er|re)s?|m)\b",
    r"\b(centimet(er|re)s?|cm)\b",
    r"\b(kilomet(er|re)s?|km)\b",
    r"\b(miles?|mph|mi)\b",
    r"\b(feet|foot|ft)\b",
    r"\b(inch|inches|in)\b(?! \w)|\binch",
    r"\b(yards?|yd)\b",
    r"\b(hours?|hrs?|mph)\b|\d:\d\d|[ap]\.?m\b",
    r"\b(minutes?|mins?)\b|\d:\d\d",
    r"\b(pounds?|lbs?)\b|£",
)
_SQUARE_WITH_TWO_SIDES = re.compile(
    r"\ba square (?!f|me|mi|in|ya|cm)[a-z ]{0,25}(\d+)[a-z ]{0,12} (?:by|long and) (?!\1\b)\d"
)
_RATIO_OF_ONE_THING = re.compile(r"\bratio of ((?!\b(to|and)\b)[^.?:\d])*\b(is|was) \d")
_FULL_NAME = re.compile(
    r"\b(?!If |When |In |The |Since |How |Mrs? |Ms |Miss |Aunt |Uncle )[A-Z][A-Za-z]+ [A-Z][a-z]+\b"
)
_CAST = re.compile(r"\b[A-Z][a-z]+(?:, [A-Z][a-z]+){1,5},? and [A-Z][a-z]+\b")


def is_plain_prose(text: str) -> bool:
    """Whether a text is short English prose whose only mathematics is numbers. This comes first, and is quick."""
    if len(text) > _LONGEST_TEXT or len(re.findall(r"[A-Za-z]{2,}", text)) < _FEWEST_WORDS:
        return False
    bare = _WRAPPED_NUMBER.sub(
        lambda match: "1/2" if "frac" in match[0] else match[0].strip("$\\ ").rstrip("\\%"), text
    )
    return not _NOTATION.search(bare) and not needs_picture(text) and not any(fault(text) for fault in FAULTS_OF_FORM)


def is_sound(story: Story, answer: Answer) -> bool:
    """Whether a question stands alone, asks one thing, and agrees with its answer's unit."""
    values = [number.value for number in story.numbers] + [answer.value]
    return (
        0 < len(story.numbers) <= _MOST_NUMBERS
        and max(values) <= LARGEST_VALUE
        and story.asks(_ASKS)
        and story.text.count("?") <= 1
        and not _CONTINUES_ANOTHER.match(story.words)
        and not _has_a_pronoun_for_nobody(story.text)
        and not story.asks(_TANGLED_QUESTION)
        and not story.says(_POINTS_ELSEWHERE)
        and not story.says(_OUT_OF_REACH)
        and not _REAL_WORLD.search(story.text)
        and not _SQUARE_WITH_TWO_SIDES.search(story.words)
        and not _has_foreign_unit(story, answer)
        and not _describes_somebody_famous(story)
        and not _counts_in_endless_fractions(story, answer)
        and not _RATIO_OF_ONE_THING.search(story.words)
        and not _brings_in_another_name(story.text)
        and not _misspells_a_name(story.text)
        and not _asks_about_a_stranger(story)
    )


def _has_a_pronoun_for_nobody(text: str) -> bool:
    """Whether "he" or "she" comes before anybody is named, as in a question that was cut from a longer story."""
    pronoun = _PRONOUN.search(text)
    return pronoun is not None and _SOMEBODY.search(text[: pronoun.start()]) is None


def _has_foreign_unit(story: Story, answer: Answer) -> bool:
    return any(re.search(measure, answer.after.lower()) and not story.says(measure) for measure in _MEASURES)


def _describes_somebody_famous(story: Story) -> bool:
    """Whether a story gives the height or the age of somebody with a surname, who may be real or from a book."""
    return _FULL_NAME.search(story.text) is not None and story.says(r"\b(tall|years? old|born)\b")


def _counts_in_endless_fractions(story: Story, answer: Answer) -> bool:
    """Whether the answer to "how many" is a decimal such as 1.666..., from a sharing that doesn't come out."""
    return answer.style.form != "fraction" and story.asks("how many") and decimal_places(answer.value) is None


def _brings_in_another_name(text: str) -> bool:
    """Whether a story lists its people, and then speaks of somebody else in place of one of them."""
    cast = _CAST.search(text)
    if cast is None:
        return False
    listed = CAPITALISED.findall(cast[0])
    has_unlisted = any(name not in listed for name in people_in(text[cast.end() :]))
    return has_unlisted and any(text.count(name) == 1 for name in listed)


def _misspells_a_name(text: str) -> bool:
    """Whether a name comes again with two letters swapped or one more, as "Mary" and "Marry" do."""
    words = [word for word in dict.fromkeys(CAPITALISED.findall(text)) if len(word) > 3]
    people = people_in(text)
    pairs = [pair for pair in permutations(words, 2) if pair[0] in people or pair[1] in people]
    return any(_is_a_slip_of_the_pen(*pair) for pair in pairs)


def _is_a_slip_of_the_pen(short: str, long: str) -> bool:
    less_a_letter = [long[:place] + long[place + 1 :] for place in range(1, len(long))]
    return short in less_a_letter or (short[0] == long[0] and sorted(short) == sorted(long))


def _asks_about_a_stranger(story: Story) -> bool:
    """Whether a question asks about somebody of whom the story has said nothing."""
    start = max(story.text.rfind(". "), story.text.rfind("! "))
    if start < 0 or not people_in(story.text):
        return False
    asked_about = re.findall(r"\b(?:did|does|will|would|should|can) ([A-Z][a-z]+)", story.text[start:])
    if story.numbers[-1].start < start:
        asked_about += people_in(story.text[start:])
    return any(story.text.count(name) == 1 for name in asked_about)

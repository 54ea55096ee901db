"""Whether a question refers to something that its text doesn't hold, and so can't be answered from it.

The checks know the wording of English and Chinese only.
"""

import re


def _any_of(*wordings: str) -> re.Pattern[str]:
    return re.compile("|".join(wordings), re.IGNORECASE)


_PICTURE_NOUN = r"(figure|diagram|picture|image|illustration|chart|graph|drawing|(histo|picto)gram|(box|dot) plot)s?"
_DRAWN_THING = r"(map|grid|shape|number line|triangle|rectangle|circle|polygon|clock|spinner|net)s?"
_HERE_IS = r"(below|above|here) is an?"
_TWO_WORDS_AT_MOST = r"((?!of |and )[\w-]+ ){0,2}"
_NO_TABLE_FOLLOWS = r"[^|\n]*(\Z|\n[A-H][.)] )"
_NOTHING_FOLLOWS = r"(?!\s*:\s*\S)"

_PICTURE = _any_of(
    rf"\b(the|this|these|each|following|see|{_HERE_IS}) {_TWO_WORDS_AT_MOST}{_PICTURE_NOUN}\b",
    rf"\b({_PICTURE_NOUN}|{_DRAWN_THING}) (below|above)\b",
    r"\b(figure|fig\.) ?([\d($]|(?-i:[A-Z])\b)",
    r"\b(shaded|illustrated)\b",
    rf"(?<!was )(?<!were )\b(shown|pictured)\b(?! (in total|on them|that|to)\b){_NOTHING_FOLLOWS}",
    rf"\bpatterns? (below|above)\b{_NOTHING_FOLLOWS}",
    r"\b(below|above)\W*\Z",
    r"\b(following|in the|use the) (map|grid)\b",
    r"\b(look at the|this) (shape|clock|spinner|grid|map|number line|scale|ruler|thermometer|net)\b",
    r"\b(table|shape|map|grid) on the (left|right)\b",
    rf"\b{_HERE_IS} {_TWO_WORDS_AT_MOST}(table|map|grid)\b[^|\n:<$(]*(\Z|\n[A-H][.)] )",
    rf"\b((following|in the|use the|according to the) table|table (below|above|shows|\d\b)){_NO_TABLE_FOLLOWS}",
    r"image_\d|<img|!\[",
    r"[如下上右左看]图|图中",
)
_NO_PICTURE = _any_of(
    r"picture ?(book|card|frame)|significant figure|grid method",
    r"\b(all|none|both|neither|any|either) (of )?the above",
    r"\b(or|and|space|box|lines?|answers?|working) (below|above)\W*\Z",
    r"\d of the (pictures|drawings|figures)\b",
    rf"\b{_PICTURE_NOUN} (costs?|sells?|weighs?|takes?)\b",
    # The graph of a formula, or the image of a point, is given by that formula or point.
    r"\b(graph|image)s? of\b(?=[^.?\n]{0,40}(=|\$|\\\(|\(\s*-?\d))",
)

_ANNOUNCED = r"(expression|equation|inequality|formula|query|statement|sentence|passage|code|program|sequence)"
_THE_FOLLOWING = r"(?<!which of )(?<!one of )\bthe following( [a-z-]+){0,3}?"
_THEN_NOTHING = r"( for \W*[a-z]\W*)?\s*[?:.]?\s*\Z"

_MISSING_PART = _any_of(
    rf"{_THE_FOLLOWING} {_ANNOUNCED}{_THEN_NOTHING}",
    r"\b(previous|preceding|above) (question|problem|exercise|example)\b",
    r"\b(question|problem|exercise|example) above\b",
    r"\A[^\n]{0,20}\b(according to the passage|(text|passage) above)\b[^\n]{0,150}\Z",
    r"\band [,.](\s|\Z)",  # An export has dropped the formulas from a sentence, as in "Given two sets and , find".
    r"上题|上一题",
)
_ANNOUNCES_SEVERAL = _any_of(
    rf"{_THE_FOLLOWING} ({_ANNOUNCED}s|list|data){_THEN_NOTHING}",
    r"\b(the following|simplify|solve|calculate|evaluate|expand|factor)\s*:\s*\Z",
)


def needs_picture(text: str) -> bool:
    """Whether the text refers to a figure or a table that it doesn't hold. It errs toward yes."""
    return bool(_PICTURE.search(_NO_PICTURE.sub("", text)))


def lacks_a_part(text: str, has_options: bool = False) -> bool:
    """Whether a question announces a formula or a text that isn't there, or leans on another question.

    `text` is without the options. A list that it announces at its end may be those options.
    """
    return bool(_MISSING_PART.search(text) or (not has_options and _ANNOUNCES_SEVERAL.search(text)))

"""A question's text with some of its detail taken out, so that near-copies can be recognised."""

import re
import unicodedata

NUMBER_WORD = r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty)\b|[二两三四五六七八九十]+"
"""A number written in English or Chinese. "One" is left out, as it is so often a pronoun."""

_DIGITS = re.compile(r"\d+([.,]\d+)*")
_SPACING_AND_PUNCTUATION = re.compile(r"[\s$.,?!:;]+")
_OTHER_PUNCTUATION = re.compile("[。、'\"‘’“”]")
_FRACTION = r"\\d?frac\{\d+\}\{\d+\}|\d+/\d+"
_NEGATIVE_NUMBER = r"(?:^|[ ($])-\d+"
_OTHER_NUMBER = re.compile(rf"{NUMBER_WORD}|\bone\b|{_FRACTION}|{_NEGATIVE_NUMBER}", re.IGNORECASE)
_NAME_OR_PRONOUN = re.compile(r"\b([A-Z][a-z]+|s?he|hi[ms]|hers?)\b")
_FORMULA = re.compile(r"\$\$ *(?P<bare_number>\d+(?:\.\d+)?) *\$\$|\$\$.*?\$\$", re.DOTALL)


def mask_numbers(text: str) -> str:
    """Return a string that is equal for questions that differ only in their digits, case, spacing or punctuation."""
    without_numbers = _DIGITS.sub("0", text.lower())
    return _SPACING_AND_PUNCTUATION.sub("", without_numbers)


def template(text: str) -> str:
    """Mask numbers in every spelling: also those in words, fractions and negative ones.

    Quotation marks and full-width forms are ignored too. Questions of one template are copies of each other.
    """
    text = unicodedata.normalize("NFKC", text)
    text = _OTHER_NUMBER.sub("0", text)
    return mask_numbers(_OTHER_PUNCTUATION.sub("", text))


def unwrap_numbers(text: str) -> str:
    """Remove the `$$` around each bare number, which means nothing and is a sixth of XES3G5M's tokens."""
    # Every formula is matched in turn, so that one's closing mark never pairs with the next one's opening.
    return _FORMULA.sub(lambda formula: formula["bare_number"] or formula[0], text)


def without_names(text: str) -> str:
    """Leave out capitalised words and pronouns, so that questions that differ only in their people are equal."""
    return _NAME_OR_PRONOUN.sub("", text)

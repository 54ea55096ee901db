"""The words that an instruction may use. Any other word may change what is asked, so it ends the reading."""

from difflib import get_close_matches
from functools import lru_cache

from pipeline_lib.questions.variants.algebra.tree import Kind


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMMANDS = _words(
    """add calculate calculation combine complete compute determine distribute divide evaluate expand express factor
    factorise factorize fill find multiply perform rationalise rationalize reduce remove rewrite simplify solve square
    subtract use what which work write"""
)
"""One of these shows that the text says what to do."""

RESULTS = _words(
    """answer calculation difference equal equals expression following is of product quotient result sum the this to
    value what"""
)
"""What may follow "what" in a question that asks only for a calculation's result."""

METHODS = _words(
    """associative column columnar columns commutative convenient directly distributive easy first form format law
    long mental mentally method methods notation observe operations order property quickly simple simplified then use
    using vertical vertically way"""
)
"""How to calculate. Without one of `CALCULATE`, these may be what the question asks about."""

CALCULATE = _words("calculate compute evaluate perform simplify solve work")

CALCULATING = (
    RESULTS
    | METHODS
    | CALCULATE
    | _words(
        """a add addition an and answers arithmetic blank blanks by calculating calculations can complete determine
        divide division do each exercise exercises expressions fill find for fraction fractions in it multiplication
        multiply out please problem problems question questions results sequence series subtract subtraction these try
        values with you"""
    )
)
"""All that a question may say if it is to be given a key that its bank lacks."""

ALGEBRA = _words(
    """absolute algebraic all another applying are as at be below binomial binomials both brackets check choose
    collect collecting combine combining common completely completing complex conjugates correct cube cubes decimal
    decimals denominator denominators distribute dividing divisor elimination equation equations equivalent exact
    expand expanded exponent exponents express factor factored factoring factorisation factorise factorization
    factorize factors foil formula from fully gaussian gcd gcf general given greatest grouping hcf highest if
    indicated inequalities inequality integer integers interval its lcm least let like linear listing lowest method
    mixed monomial monomials multiple multiples multiplying number numbers one operation ordered other pair pairs
    parentheses pattern perfect polynomial polynomials possible power powers prime properties quadratic radical
    radicals rational rationalise rationalize real reduce remove rewrite root roots rule rules s satisfies select
    simplest simplifying simultaneous single solution solutions solving square squares standard substitute
    substitution system systems term terms that their three trinomial trinomials two unknown variable variables when
    where which write your"""
)

NOTES = _words(
    """answers ascending assume between can cannot comma commas defined dne does e eg enter ex example exist g give
    greater improper input larger leave necessary no nonnegative not or please positive put represent separate
    separated simply solution space state than them there type und"""
)
"""What a note on how to write the answer may say besides."""

FEATURES = _words("gradient intercept intercepts line make slope undefined")
"""Words that ask for a feature of a formula, and not for its value or its solutions."""

DESCRIBES: dict[str, tuple[Kind, ...]] = {
    "absolute": ("absolute",),
    "root": ("root",),
    "roots": ("root",),
    "cube": ("root", "power"),
    "square": ("root", "power"),
    "denominator": ("root",),
    "fraction": ("fraction",),
    "sum": ("sum",),
    "difference": ("sum",),
    "product": ("product", "times", "power"),
    "quotient": ("fraction", "divide"),
}
"""Words that only describe an expression if it holds one of these kinds of node, and otherwise ask for more."""

PARTS = _words("cube denominator exponent exponents factor integer power root square variable")
"""Followed by "of" or "in", one of these asks for something other than the expression's value."""

INSTRUCTIONS = CALCULATING | ALGEBRA | FEATURES

_SHORTEST_MISSPELLING = 8
_LEAST_LIKENESS = 0.89
_LONG_WORDS = sorted(word for word in INSTRUCTIONS if len(word) >= _SHORTEST_MISSPELLING)


@lru_cache(maxsize=4096)
def respelled(word: str) -> str:
    """Mend a slip of one letter inside a long word of the vocabulary. Return any other word as it is."""
    if len(word) < _SHORTEST_MISSPELLING or word.lower() in INSTRUCTIONS:
        return word
    candidates = [known for known in _LONG_WORDS if known[0] == word[0] and known[-2:] == word[-2:]]
    matches = get_close_matches(word, candidates, n=1, cutoff=_LEAST_LIKENESS)
    return matches[0] if matches else word

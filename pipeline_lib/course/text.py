"""Questions' text, as models read it, and what can be told from its wording."""

import polars as pl

NUMBER_WORD = r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty)\b|[二两三四五六七八九十]+"
_THING = r"(figure|diagram|picture|image|illustration|chart|graph|drawing)s?"
_HERE_IS = r"(below|above|here) is an?"
_PICTURE = "|".join(
    [
        rf"\b(the|this|these|each|following|{_HERE_IS}) ([\w-]+ ){{0,2}}{_THING}\b",
        rf"\b{_HERE_IS} ([\w-]+ ){{0,2}}(table|map|grid)\b[^|\n:<$(]*($|\n[A-H][.)] )",
        r"\b(figure|fig\.) ?[\d($]",
        r"\b(shown|pictured|illustrated)\b",
        r"\b(table|map|grid|shape|pattern|number line)s? (below|above)\b",
        r"\b(following|in the) (map|grid)\b",
        r"\b(below|above)\W*$",
        r"\bshaded\b|\b(table|shape|map|grid) on the (left|right)\b|\b(following|in the) table\b[^|\n]*$",
        r"image_\d|<img|!\[",
        r"[如下上右左看]图|图中",
    ]
)


def masked(text: pl.Expr) -> pl.Expr:
    """Equal for two questions that differ only in their numbers, case, spacing or punctuation."""
    return text.str.to_lowercase().str.replace_all(r"\d+([.,]\d+)*", "0").str.replace_all(r"[\s$.,?!:;]+", "")


def wording(text: pl.Expr) -> pl.Expr:
    """The same, and also blind to signs, fractions, quotes, full-width forms and numbers in words."""
    number = rf"{NUMBER_WORD}|\bone\b|\\d?frac\{{\d+\}}\{{\d+\}}|\d+/\d+|(?:^|[ ($])-\d+"
    return masked(text.str.normalize("NFKC").str.replace_all(f"(?i){number}", "0").str.replace_all("[。、'\"‘’“”]", ""))


def needs_picture(text: pl.Expr) -> pl.Expr:
    """By its wording, erring toward yes."""
    return text.str.replace_all(r"(?i)picture ?(book|card|frame)", "").str.contains(f"(?i){_PICTURE}")


def plain(texts: pl.Series) -> pl.Series:
    """Without the `$$` around a bare number, which means nothing and is a sixth of XES3G5M's tokens."""
    # Matching every formula in turn keeps one's closing mark from pairing with the next one's opening.
    return texts.str.replace_all(r"\$\$ *(\d+(?:\.\d+)?) *\$\$|(\$\$(?s:.*?)\$\$)", "$1$2")

"""HTML in which users' text stays text, apart from formulas, which become MathML."""

import re
from functools import cache
from html import unescape
from typing import Any
from xml.etree.ElementTree import Element

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

_FORMULA = re.compile(
    r"""
      \$\$ (.+?) \$\$
    | \\\( (.+?) \\\)
    | \\\[ (.+?) \\\]
    # Between single dollars it takes a command or an exponent, so that prices are left alone.
    | \$ (?=[^$]*[\\^]) ([^\s$] (?:[^$]*[^\s$])?) \$ (?!\d)
    """,
    re.DOTALL | re.VERBOSE,
)
_LAYOUT_ATTRIBUTES = {"mathvariant", "stretchy", "fence", "linethickness", "columnalign", "accent", "width", "notation"}


def render(template: str, **content: Any) -> str:
    """Fill one of this package's templates. Every value is escaped, and the filter `maths` sets its formulas."""
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["maths"] = cache(maths)  # A class's worksheets show the same question many times.
    return environment.get_template(template).render(**content)


def maths(text: str) -> Markup:
    """Return the text as HTML, with its LaTeX formulas as MathML and all else escaped."""
    parts = []
    position = 0
    for formula in _FORMULA.finditer(text):
        parts.append(escape(text[position : formula.start()]))
        parts.append(_formula_html(formula))
        position = formula.end()
    parts.append(escape(text[position:]))
    return Markup().join(parts)


def _formula_html(formula: re.Match[str]) -> Markup:
    """Set one formula. A bare number is plain text, and a formula that can't be read is shown as it was typed."""
    latex = next(group for group in formula.groups() if group)
    if latex.isdigit():
        return escape(latex)
    try:
        return _safe_mathml(convert_to_element(latex))
    except Exception:  # The converter's errors share no class.
        return escape(formula.group())


def _safe_mathml(element: Element) -> Markup:
    """Write out an element with its text escaped and only its layout attributes.

    The converter's own output won't do, as it passes on links, styles and raw text.
    """
    attributes = Markup().join(
        Markup(' {}="{}"').format(name, value) for name, value in element.items() if name in _LAYOUT_ATTRIBUTES
    )
    text = escape(unescape(element.text or ""))
    children = Markup().join(_safe_mathml(child) for child in element)
    return Markup("<{tag}{attributes}>{text}{children}</{tag}>").format(
        tag=element.tag, attributes=attributes, text=text, children=children
    )

"""HTML in which users' text stays text, apart from formulas, which become MathML."""

import re
from functools import lru_cache
from html import unescape
from typing import Any
from xml.etree.ElementTree import Element

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

# Between single dollars it takes a command or an exponent, so that prices are left alone.
_FORMULA = re.compile(
    r"\$\$(.+?)\$\$|\\\((.+?)\\\)|\\\[(.+?)\\\]|\$(?=[^$]*[\\^])([^\s$](?:[^$]*[^\s$])?)\$(?!\d)", re.S
)
_LOOKS = {"mathvariant", "stretchy", "fence", "linethickness", "columnalign", "accent", "width", "notation"}


def _mathml(element: Element) -> Markup:
    """Written out here, as the converter passes on links, styles and raw text."""
    looks = Markup().join(Markup(' {}="{}"').format(*pair) for pair in element.items() if pair[0] in _LOOKS)
    inner = escape(unescape(element.text or "")) + Markup().join(map(_mathml, element))
    return Markup("<{0}{1}>{2}</{0}>").format(element.tag, looks, inner)


def maths(text: str) -> Markup:
    parts, done = [], 0
    for match in _FORMULA.finditer(text):
        source = next(filter(None, match.groups()))
        try:
            formula = escape(source) if source.isdigit() else _mathml(convert_to_element(source))
        except Exception:  # The converter's errors share no class. A formula that it can't read is shown as typed.
            formula = escape(match[0])
        parts += [escape(text[done : match.start()]), formula]
        done = match.end()
    return Markup().join([*parts, text[done:]])


def render(template: str, **content: Any) -> str:
    pages = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters["maths"] = lru_cache(None)(maths)
    return pages.get_template(template).render(**content)

"""Writing out a formula's steps for one set of numbers."""

import re
from collections.abc import Mapping

from pipeline_lib.questions.variants.word_problems.answers import Answer
from pipeline_lib.questions.variants.word_problems.formulas import Formula, nodes, steps
from pipeline_lib.questions.variants.word_problems.numerals import Style, is_whole, write
from pipeline_lib.questions.variants.word_problems.story import Story

Values = Mapping[Formula, float]

_CHANGES_NOTHING = re.compile(r" [×÷] 1 = ")
_SIGNS = {"+": " + ", "-": " − ", "*": " × ", "/": " ÷ "}
_PLACE_NAMES = {0.01: "hundredth", 0.1: "tenth", 1: "one", 10: "ten", 100: "hundred", 1000: "thousand"}
_SENTENCES = {
    "ratio": "{0}:{1} in its lowest terms is {result}",
    "floor": "{0} ÷ {1} = {whole} remainder {rest}, and only the {whole} whole ones count",
    "ceiling": "{0} ÷ {1} = {whole} remainder {rest}, and the remainder needs one more: {whole} + 1 = {result}",
    "remainder": "{0} ÷ {1} = {whole} remainder {rest}",
    "shortfall": "{0} ÷ {1} = {whole} remainder {rest}, and {1} − {rest} = {result}",
    "gcd": "The greatest common factor of {all} is {result}",
    "lcm": "The least common multiple of {all} is {result}",
    "root": "{result} × {result} = {0}, so each side is {result}",
    "round": "{0} is between {below} and {above}, and to the nearest {place} it rounds to {result}",
    "digit": "The {place}s digit of {0} is {result}",
    "greatest": "The greatest of {all} is {result}",
    "least": "The least of {all} is {result}",
    "median": "With {all} put in order, the median is {result}",
    "descending": "The digits from largest to smallest make {result}",
    "ascending": "The digits from smallest to largest make {result}",
    "digits": "In their new order, the digits {all} make {result}",
    "factors": "The factors of {0} are {factors}, which makes {result} factors",
    "largest factor": "The factors of {0} are {factors}, and the largest below {0} is {result}",
}


class Working:
    """The lines of a formula's working, laid out once and filled in for each set of numbers."""

    def __init__(self, story: Story, answer: Answer, formula: Formula) -> None:
        self._styles: dict[Formula, Style] = {}
        for node in nodes(formula):
            self._styles[node] = self._style_of(node, story)
        if answer.style.form != "digits":
            self._styles[formula] = answer.style
        elif self._styles[formula].form != "digits":
            self._styles[formula] = Style()
        self._has_cents = story.says(r"[$£€]\d*\.\d\d")
        self._lines = self._lay_out(formula)

    def _style_of(self, node: Formula, story: Story) -> Style:
        if node.operator == "number":
            style = story.numbers[node.slot].style
            return Style() if style.form == "words" else style
        if node.operator == "percent":
            return Style("percent")
        if node.operator == "fraction":
            return Style("fraction")
        forms = [self._styles[part].form for part in node.parts]
        if node.operator in ("+", "-") and forms.count("clock") == 1:
            return Style("clock")
        if node.operator in ("+", "-") and "percent" in forms:
            return Style("percent")
        if "fraction" in forms and all(
            form == "fraction" or is_whole(p.value) for form, p in zip(forms, node.parts, strict=True)
        ):
            return Style("fraction")
        return Style(has_commas=any(self._styles[part].has_commas for part in node.parts))

    def _lay_out(self, formula: Formula) -> list[tuple[Formula, list[Formula]]]:
        """Pair each step with its terms. A run of additions, or of multiplications, takes one line."""
        lines: list[tuple[Formula, list[Formula]]] = []
        all_steps = steps(formula)
        uses = [part for step in all_steps for part in step.parts]
        for step in all_steps:
            terms = list(step.parts)
            continues = lines and lines[-1][0] == terms[0] and uses.count(terms[0]) == 1
            if continues and step.operator == terms[0].operator and step.operator in ("+", "gcd", "lcm"):
                terms[:1] = lines.pop()[1]
            lines.append((step, terms))
        return lines

    def lines(self, values: Values) -> list[str]:
        lines = [self._line(step, terms, values) for step, terms in self._lines]
        return [line for line in lines if not _CHANGES_NOTHING.search(line)] or lines

    def _shown(self, node: Formula, values: Values) -> str:
        if node.operator == "fraction":
            return "/".join(self._shown(part, values) for part in node.parts)
        style = self._styles[node]
        if self._has_cents and node.is_step and not is_whole(values[node]):
            style = style._replace(places=2)
        return write(values[node], style)

    def _line(self, step: Formula, terms: list[Formula], values: Values) -> str:
        shown = [self._shown(term, values) for term in terms]
        result = self._shown(step, values)
        if step.operator == "ratio" and ":".join(shown) == result:
            return f"The ratio is {result}, which is already in its lowest terms"
        if step.operator not in _SIGNS:
            return _sentence(step.operator, [values[term] for term in terms], shown, result)
        forms = [self._styles[term].form for term in terms]
        if step.operator in ("+", "-") and "percent" in forms:
            shown = [write(values[term], Style("percent")) for term in terms]
        if self._styles[step].form == "clock":
            shown = [text if form == "clock" else f"{text} minutes" for text, form in zip(shown, forms, strict=True)]
        elif forms == ["clock", "clock"]:
            return f"From {shown[1]} to {shown[0]} is {result} minutes"
        if step.operator == "/":
            shown = [f"({text})" if "/" in text else text for text in shown]
        return f"{_SIGNS[step.operator].join(shown)} = {result}"


def _sentence(operator: str, values: list[float], shown: list[str], result: str) -> str:
    sentence = _SENTENCES[operator]
    if len(shown) == 2:
        sentence = sentence.replace("greatest of", "greater of").replace("least of", "smaller of")
    facts = {"result": result, "all": _listed(shown)}
    if "{whole}" in sentence or "{below}" in sentence:
        number, unit = values
        whole = int(number / unit + 1e-9)
        amounts = {"whole": whole, "rest": number - whole * unit, "below": whole * unit, "above": (whole + 1) * unit}
        facts |= {name: write(amount, Style(has_commas="," in shown[0])) for name, amount in amounts.items()}
    if "{place}" in sentence:
        facts["place"] = (
            "whole number" if operator == "round" and values[1] == 1 else _PLACE_NAMES.get(values[1], shown[1])
        )
    if "{factors}" in sentence:
        number = round(values[0])
        facts["factors"] = _listed([str(factor) for factor in range(1, number + 1) if number % factor == 0])
    return sentence.format(*shown, **facts)


def _listed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"

"""The working of an expression with letters, as a chain of equal expressions."""

from fractions import Fraction
from functools import reduce
from itertools import product

from pipeline_lib.questions.variants.algebra import forms, polynomials, radicals, tree
from pipeline_lib.questions.variants.algebra.polynomials import Polynomial, write, write_factored
from pipeline_lib.questions.variants.algebra.tree import Node, Unsupported
from pipeline_lib.questions.variants.algebra.values import exact_value

MOST_PRODUCTS_SHOWN = 6


def expanding_steps(node: Node) -> list[Node]:
    """Distribute, multiply each product out, and then gather the like terms."""
    if node.kind in ("fraction", "divide") and polynomials.is_monomial(tree.unbracketed(node.parts[1])):
        divisor = tree.unbracketed(node.parts[1])
        return [tree.add(tree.fraction(term, divisor) for term in tree.terms_of(tree.unbracketed(node.parts[0])))]
    if pattern := special_product(node):
        return [pattern]
    products = distributed(node)
    terms = [forms.expanded(dotted(factors)) for factors in products]
    ring = polynomials.ring_of(tree.letters_of(node))
    like_terms: dict[tuple[int, ...], list[Node]] = {}
    for term in terms:
        for exponents, coefficient in polynomials.terms(polynomials.polynomial_of(term, ring)):
            like_terms.setdefault(exponents, []).append(tree.number(coefficient, tree.has_decimals(node)))
    collected = [
        gathered(coefficients, polynomials.write_term(Fraction(1), ring, exponents))
        for exponents, coefficients in sorted(like_terms.items(), reverse=True)
    ]
    steps = [tree.add(terms)]
    if len(products) <= MOST_PRODUCTS_SHOWN and any(len(factors) > 1 for factors in products):
        return [tree.add(map(dotted, products)), *steps]
    return [*steps, tree.add(collected)]


def special_product(node: Node) -> Node | None:
    """Write (a + b)^2 as a^2 + 2ab + b^2, and (a + b)(a - b) as a^2 - b^2."""
    operands = [tree.unbracketed(part) for part in node.parts]
    if len(operands) != 2 or operands[0].kind != "sum" or len(operands[0].parts) != 2:
        return None
    first, second = operands[0].parts
    first_square, second_square = (tree.power(tree.unsigned(term), 2) for term in (first, second))
    if node.kind == "power" and operands[1] == tree.TWO:
        return tree.add([first_square, dotted([tree.TWO, first, second]), second_square])
    if node.kind in ("product", "times") and operands[1] == tree.add([first, tree.negative(second)]):
        return tree.add([first_square, tree.negative(second_square)])
    return None


def gathered(coefficients: list[Node], letters: Node) -> Node:
    if len(coefficients) > 1:
        return tree.multiply([tree.brackets(tree.add(coefficients)), letters])
    term = tree.multiply([tree.unsigned(coefficients[0]), letters])
    return tree.negative(term) if coefficients[0].kind == "negative" else term


def distributed(node: Node) -> list[list[Node]]:
    """Return the factors of each term that is left when all brackets round sums are multiplied out."""
    if not tree.contains(node, "sum") or node.kind in ("root", "fraction", "divide", "absolute"):
        return [[tree.unbracketed(node)]]
    if node.kind in ("sum", "brackets"):
        return [factors for part in node.parts for factors in distributed(part)]
    if node.kind == "negative":
        return [[tree.negative(first), *others] for first, *others in distributed(node.parts[0])]
    if node.kind == "power" and exact_value(node.parts[1]) not in (2, 3):
        return [[node]]
    operands = [node.parts[0]] * int(exact_value(node.parts[1])) if node.kind == "power" else list(node.parts)
    plain = [operand for operand in operands if not tree.contains(operand, "sum")]
    choices = [distributed(operand) for operand in operands if operand not in plain]
    in_front = [tree.unbracketed(tree.multiply(plain))] if plain else []
    return [in_front + [factor for factors in choice for factor in factors] for choice in product(*choices)]


def dotted(factors: list[Node]) -> Node:
    """Join factors with dots, with the sign of their product in front."""
    joined = reduce(tree.times, map(tree.unsigned, factors))
    is_negative = sum(factor.kind == "negative" for factor in factors) % 2
    return tree.negative(joined) if is_negative else joined


def exponent_steps(node: Node) -> list[Node]:
    """Gather a monomial's numbers, and write each letter once, with the sum or product that its exponent is."""
    divisions = [part for part in tree.walk(node) if part.kind in ("fraction", "divide") and tree.letters_of(part)]
    if divisions and not tree.has_radicals(node):
        shares_a_letter = set(tree.letters_of(divisions[0].parts[0])) & set(tree.letters_of(divisions[0].parts[1]))
        if divisions != [node] or not shares_a_letter:
            return _cancelling_steps(node)
    coefficient, exponents = _exponents(node)
    powers = [
        tree.letter(name) if exponent == tree.ONE else Node("power", (tree.letter(name), exponent))
        for name, exponent in sorted(exponents.items())
    ]
    letters = tree.multiply(powers)
    if tree.unsigned(coefficient) == tree.ONE:
        return [letters if coefficient == tree.ONE else tree.negative(letters)]
    return [tree.times(coefficient, letters)]


def _cancelling_steps(node: Node) -> list[Node]:
    """Multiply a monomial's numerators and its denominators, and show the factor that they share."""
    top, bottom = polynomials.ratio_of(node)
    if node.kind == "power" and node.parts[1].text.isdigit() and tree.unbracketed(node.parts[0]).kind == "fraction":
        return [tree.with_parts(tree.unbracketed(node.parts[0]), lambda part: Node("power", (part, node.parts[1])))]
    lowest_top, lowest_bottom = polynomials.lowest_terms(node)
    common = write(bottom.exquo(lowest_bottom))
    steps = [tree.fraction(write(top), write(bottom))]
    if tree.unsigned(common) != tree.ONE:
        steps.append(tree.fraction(dotted([common, write(lowest_top)]), dotted([common, write(lowest_bottom)])))
    return steps


def _exponents(node: Node) -> tuple[Node, dict[str, Node]]:
    """Return a monomial's coefficient and each letter's exponent, none of them worked out."""
    if not tree.letters_of(node):
        return tree.unbracketed(node), {}
    if node.kind == "letter":
        return tree.ONE, {node.text: tree.ONE}
    coefficient, exponents = _exponents(node.parts[0])
    if node.kind == "negative":
        return tree.negative(coefficient), exponents
    if node.kind == "power":
        outer = node.parts[1]
        raised = {name: outer if inner == tree.ONE else tree.times(inner, outer) for name, inner in exponents.items()}
        return (tree.ONE if coefficient == tree.ONE else Node("power", (coefficient, outer))), raised
    if node.kind not in ("brackets", "product", "times", "fraction", "divide"):
        raise Unsupported("This is not a monomial.")
    divides = node.kind in ("fraction", "divide")
    for other_coefficient, other_exponents in map(_exponents, node.parts[1:]):
        if divides:
            coefficient = tree.fraction(coefficient, other_coefficient)
        elif other_coefficient != tree.ONE:
            coefficient = other_coefficient if coefficient == tree.ONE else tree.times(coefficient, other_coefficient)
        for name, exponent in other_exponents.items():
            earlier = tree.terms_of(exponents[name]) if name in exponents else ()
            exponents[name] = tree.add([*earlier, Node("negative", (exponent,)) if divides else exponent])
    return coefficient, exponents


def factoring_steps(node: Node) -> list[Node]:
    """Take out the common factor, and then show the two squares or cubes, or split the middle term."""
    polynomial = polynomials.polynomial_of(node)
    common = polynomials.common_monomial(polynomial)
    rest = polynomial.exquo(common)
    steps = []
    if common not in (1, -1):
        steps.append(tree.add(dotted([write(common), term]) for term in tree.terms_of(write(rest))))
    if common != 1:
        steps.append(forms.common_factor_outside(node))
    powers = polynomials.factors_of(rest).powers
    factors = [factor for factor, count in powers for _ in range(count)]
    for pattern in _patterns(rest, factors) if len(factors) > 1 else []:
        outside = write(common)
        step = tree.multiply([tree.unsigned(outside), pattern])
        steps.append(tree.negative(step) if outside.kind == "negative" else step)
    return steps[-3:]


def _patterns(polynomial: Polynomial, factors: list[Polynomial]) -> list[Node]:
    terms = tree.terms_of(write(polynomial))
    if len(terms) == 2:
        index = 2 if polynomials.degree(polynomial) % 2 == 0 and terms[1].kind == "negative" else 3
        roots = [radicals.simplified(Node("root", (tree.unsigned(term), tree.number(index)))) for term in terms]
        first, second = (tree.power(root, index) for root in roots)
        return [tree.add([first, tree.negative(second) if terms[1].kind == "negative" else second])]
    if len(factors) != 2 or len(factors[0]) != 2:
        return []
    if factors[0] == factors[1] and (square := special_product(tree.power(write(factors[0]), 2))):
        return [square]
    multipliers = tree.terms_of(write(factors[0]))
    other = write(factors[1])
    split = [forms.expanded(tree.times(one, term)) for one in multipliers for term in tree.terms_of(other)]
    groups = [Node("product", (tree.unsigned(multiplier), other)) for multiplier in multipliers]
    signed = zip(groups, multipliers, strict=True)
    return [tree.add(split), tree.add(tree.negative(group) if m.kind == "negative" else group for group, m in signed)]


def fraction_steps(node: Node) -> list[Node]:
    """Put a sum over its common denominator, or turn a division into a product. Then factor, ready to cancel."""
    if node.kind == "sum":
        return _adding_steps(node)
    steps = []
    if node.kind == "divide" or (node.kind == "fraction" and any(tree.contains(p, "fraction") for p in node.parts)):
        top, bottom = map(polynomials.lowest_terms, node.parts)
        dividend = tree.fraction(write(top.top), write(top.bottom))
        steps.append(Node("divide", (dividend, tree.fraction(write(bottom.top), write(bottom.bottom)))))
        node = tree.times(dividend, tree.fraction(write(bottom.bottom), write(bottom.top)))
        steps.append(node)
    return [*steps, _factored_in_place(node)]


def _adding_steps(node: Node) -> list[Node]:
    ring = polynomials.ring_of(tree.letters_of(node))
    ratios = [polynomials.ratio_of(term, ring) for term in node.parts]
    common = polynomials.least_common_multiple([ratio.bottom for ratio in ratios])
    tops = [ratio.top * common.exquo(ratio.bottom) for ratio in ratios]
    total = sum(tops, ring.zero)
    uncollected = tree.add(term for top in tops for term in tree.terms_of(write(top)))
    numerators = [uncollected, write(total)]
    if not total.gcd(common).is_ground:
        numerators.append(write_factored(total))
    return [tree.fraction(numerator, write_factored(common)) for numerator in numerators]


def _factored_in_place(node: Node) -> Node:
    if polynomials.is_multiplied_out(node):
        return forms.factored(node)
    return tree.with_parts(node, _factored_in_place)

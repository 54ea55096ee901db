"""Model-written question patterns for the synthetic demo course.

Each concept is a function from random draws to (question, answer) pairs, one per pattern.
"""

from collections.abc import Callable
from random import Random

Pairs = list[tuple[str, object]]
NAMES = ("Ava", "Ben", "Chloe", "Dev", "Ella", "Finn", "Grace", "Hugo", "Ivy", "Jack", "Lena", "Max", "Nina", "Omar", "Rosa", "Sam", "Tara", "Zoe")  # fmt: skip
THINGS = ("apples", "beads", "buttons", "cards", "cookies", "crayons", "marbles", "pencils", "shells", "stamps", "stickers", "sweets")  # fmt: skip
PLACES = ("garden", "playground", "field", "classroom floor", "car park", "stage", "pool", "lawn")
GOODS = ("book", "kite", "ball", "puzzle", "hat", "mug", "toy car", "scarf", "game", "lamp")
EVENTS = ("film", "concert", "match", "lesson", "play", "party", "quiz", "race")


def _cast(r: Random) -> tuple[str, str, str]:
    who, other = r.sample(NAMES, 2)
    return who, other, r.choice(THINGS)


def addition(r: Random) -> Pairs:
    (who, other, things), a, b, c = _cast(r), r.randint(12, 89), r.randint(11, 69), r.randint(5, 40)
    return [
        (f"{who} has {a} {things} and gets {b} more. How many {things} does {who} have now?", a + b),
        (f"{who} has {a} {things} and {other} has {b}. How many {things} do they have altogether?", a + b),
        (f"A shop sold {a} {things} on Monday and {b} on Tuesday. How many did it sell in total?", a + b),
        (f"{who} adds {a} and {b}. What is the sum?", a + b),
        (f"Three jars hold {a}, {b} and {c} {things}. How many {things} are there in all?", a + b + c),
        (f"{who} reads {a} pages in the morning and {b} at night. How many pages is that in total?", a + b),
    ]


def subtraction(r: Random) -> Pairs:
    (who, other, things), a, b = _cast(r), r.randint(50, 99), r.randint(11, 39)
    return [
        (f"{who} has {a} {things} and gives away {b}. How many {things} are left?", a - b),
        (f"{who} has {a} {things} and {other} has {b}. How many more does {who} have?", a - b),
        (f"A box held {a} {things}. {who} took out {b}. How many are still in the box?", a - b),
        (f"{who} subtracts {b} from {a}. What is the difference?", a - b),
        (f"{who} needs {a} {things} and already has {b}. How many more are needed?", a - b),
        (f"A book has {a} pages. {who} has read {b}. How many pages are left to read?", a - b),
    ]


def multiplication(r: Random) -> Pairs:
    (who, _, things), a, b = _cast(r), r.randint(3, 9), r.randint(3, 12)
    return [
        (f"{who} has {a} bags with {b} {things} in each. How many {things} are there?", a * b),
        (f"One pack holds {b} {things}. How many {things} are in {a} packs?", a * b),
        (f"{who} lays out {a} rows of {b} {things}. How many {things} is that?", a * b),
        (f"{who} multiplies {a} by {b}. What is the product?", a * b),
        (f"{who} collects {b} {things} every day for {a} days. How many does {who} collect?", a * b),
        (f"Each of {a} children brings {b} {things}. How many {things} do they bring?", a * b),
    ]


def division(r: Random) -> Pairs:
    (who, _, things), a, b = _cast(r), r.randint(2, 8), r.randint(3, 12)
    return [
        (f"{who} shares {a * b} {things} equally among {a} friends. How many does each friend get?", b),
        (f"{who} puts {a * b} {things} into bags of {a}. How many bags are filled?", b),
        (f"{a * b} {things} are split into {a} equal piles. How many are in each pile?", b),
        (f"{who} divides {a * b} by {a}. What is the quotient?", b),
        (f"{who} divides {a * b + 1} {things} into groups of {a}. What is the remainder?", 1),
        (f"{a * b} children at a {r.choice(EVENTS)} form {a} equal teams. How many are in each team?", b),
    ]


def place_value(r: Random) -> Pairs:
    who, (h, t, u) = r.choice(NAMES), r.sample(range(2, 10), 3)
    n = 100 * h + 10 * t + u
    return [
        (f"{who} writes the number {n}. Which digit is in the tens place?", t),
        (f"{who} writes the number {n}. Which digit is in the hundreds place?", h),
        (f"{who} scores {n} points. What is the value of the first digit of this number?", 100 * h),
        (f"{who}'s number has {h} hundreds, {t} tens and {u} ones. What is the number?", n),
        (f"{who} has the digits {h}, {t} and {u}. What is the largest three-digit number they make?", "".join(sorted(str(n), reverse=True))),
        (f"{who} swaps the tens digit and the ones digit of {n}. What is the new number?", 100 * h + 10 * u + t),
    ]  # fmt: skip


def rounding(r: Random) -> Pairs:
    (who, _, things), n, big = _cast(r), r.randint(112, 989), r.randint(1100, 9400)
    ten, hundred = (n + 5) // 10 * 10, (n + 50) // 100 * 100
    return [
        (f"{who} counts {n} {things}. What is this number rounded to the nearest ten?", ten),
        (f"A factory makes {n} {things}. Round this number to the nearest hundred.", hundred),
        (f"{who} rounds {n} to the nearest ten. What is the result?", ten),
        (f"{big} people came to a {r.choice(EVENTS)}. Round this to the nearest thousand.", (big + 500) // 1000 * 1000),
        (f"{who} walks {n} steps. About how many steps is that, to the nearest hundred?", hundred),
    ]  # fmt: skip


def patterns(r: Random) -> Pairs:
    who, a, d = r.choice(NAMES), r.randint(1, 12), r.randint(2, 9)
    up = ", ".join(str(a + d * i) for i in range(4))
    down = ", ".join(str(a + d * i) for i in range(4, 0, -1))
    return [
        (f"{who} writes the sequence {up}. What number comes next?", a + 4 * d),
        (f"{who} counts down: {down}. What is the next number in the pattern?", a),
        (f"{who}'s sequence starts at {a} and goes up by {d} each time. What is the fifth term?", a + 4 * d),
        (f"{who}'s pattern starts at {a} and doubles each time. What is the fourth term?", a * 8),
        (f"{who} makes the pattern {up}. By how much does it grow at each step?", d),
    ]


def multiples(r: Random) -> Pairs:
    who, a, n = r.choice(NAMES), r.randint(3, 9), r.randint(12, 60)
    factors = [f for f in range(1, n + 1) if n % f == 0]
    return [
        (f"{who} lists all the factors of {n}. How many factors are there?", len(factors)),
        (f"{who} lists the multiples of {a}. What is the first one greater than {n}?", (n // a + 1) * a),
        (
            f"{who} wants the largest factor of {n} that is less than the number itself. What is it?",
            factors[-2],
        ),
        (f"{who} wants the lowest common multiple of {a} and {a + 1}. What is it?", a * (a + 1)),
        (f"{who} says that {n} is a multiple of {a}. Is that true?", "no" if n % a else "yes"),
    ]


def fraction_of(r: Random) -> Pairs:
    (who, _, things), d, k = _cast(r), r.randint(3, 6), r.randint(2, 9)
    n = r.randint(1, d - 1)
    return [
        (f"{who} has {d * k} {things} and gives away {n}/{d} of them. How many are given away?", n * k),
        (f"There are {d * k} {things} in a box, and {n}/{d} of them are red. How many are red?", n * k),
        (f"{who} works out {n}/{d} of {d * k}. What is the result?", n * k),
        (f"{who} has {2 * k} {things} and loses half of them. How many are lost?", k),
        (f"A quarter of {who}'s {4 * k} {things} are blue. How many are blue?", k),
    ]


def adding_fractions(r: Random) -> Pairs:
    (who, other, _), d, a, b = _cast(r), r.choice((7, 9, 11)), r.randint(1, 3), r.randint(1, 3)
    food, total = r.choice(("pizza", "cake", "pie", "melon")), f"{a + b}/{d}"
    return [
        (f"{who} eats {a}/{d} of a {food} and {other} eats {b}/{d}. What fraction do they eat together?", total),
        (f"{who} adds the fractions {a}/{d} and {b}/{d}. What is the sum?", total),
        (f"{who} paints {a}/{d} of a fence, then another {b}/{d}. What fraction is painted?", total),
        (f"{who} walks {a}/{d} of a mile, then {b}/{d} of a mile. What fraction of a mile is that?", total),
        (f"{who} pours {a}/{d} of a cup of milk and {b}/{d} of a cup of water into a bowl. How much is in it?", f"{total} of a cup"),
    ]  # fmt: skip


def decimals(r: Random) -> Pairs:
    (who, other, _), a, b = _cast(r), r.randint(51, 99), r.randint(11, 49)
    x, y = a / 10, b / 10
    return [
        (f"{who} adds the decimals {x} and {y}. What is the result?", f"{(a + b) / 10:g}"),
        (f"{who} works out {x} minus {y}. What is the result as a decimal?", f"{(a - b) / 10:g}"),
        (f"{who} writes {b % 9 + 1} tenths as a decimal. What does {who} write?", f"0.{b % 9 + 1}"),
        (f"{who} scores {y} and {other} scores {x}. Which decimal is greater?", x),
        (f"{who} multiplies the decimal {x} by 10. What is the result?", a),
    ]


def percentages(r: Random) -> Pairs:
    (who, _, things), p, n = _cast(r), r.choice((10, 20, 25, 50, 75)), 20 * r.randint(1, 9)
    part = p * n // 100
    return [
        (f"{who} has {n} {things}, and {p}% of them are green. How many are green?", part),
        (f"{who} works out {p}% of {n}. What is the result?", part),
        (f"A {r.choice(GOODS)} costs ${n}. In a sale it is {p}% off. How much is taken off?", f"${part}"),
        (f"{who} gets {part} out of {n} in a test. What percentage is that?", f"{p}%"),
        (f"{p}% of {who}'s {things} are old. What percentage are not old?", f"{100 - p}%"),
    ]


def perimeter(r: Random) -> Pairs:
    who, place, a, b = r.choice(NAMES), r.choice(PLACES), r.randint(8, 20), r.randint(3, 7)
    return [
        (f"A rectangular {place} is {a} m long and {b} m wide. What is its perimeter?", f"{2 * (a + b)} m"),
        (f"A square {place} has sides of {a} m. What is its perimeter?", f"{4 * a} m"),
        (f"{who} walks once around a rectangular {place} that is {a} m by {b} m. How far is that?", f"{2 * (a + b)} m"),
        (f"{who} draws a triangle with sides of {a} cm, {a + 1} cm and {b} cm. What is its perimeter?", f"{2 * a + 1 + b} cm"),
        (f"{who} draws a square with a perimeter of {4 * b} cm. How long is each side?", f"{b} cm"),
    ]  # fmt: skip


def area(r: Random) -> Pairs:
    who, place, a, b = r.choice(NAMES), r.choice(PLACES), r.randint(7, 12), r.randint(2, 6)
    return [
        (f"A rectangular {place} is {a} m long and {b} m wide. What is its area?", f"{a * b} square metres"),
        (f"A square {place} has sides of {a} m. What is its area?", f"{a * a} square metres"),
        (f"{who} has a rug that is {a} m by {b} m. How many square metres does it cover?", a * b),
        (f"{who} draws a rectangle with an area of {a * b} square cm and a width of {b} cm. How long is it?", f"{a} cm"),
        (f"{who} cuts out a triangle with a base of {2 * b} cm and a height of {a} cm. What is its area?", f"{a * b} square cm"),
    ]  # fmt: skip


def time(r: Random) -> Pairs:
    who, event, h, m = r.choice(NAMES), r.choice(EVENTS), r.randint(2, 8), 5 * r.randint(2, 11)
    return [
        (f"A {event} starts at {h}:00 and lasts {m} minutes. At what time does it end?", f"{h}:{m}"),
        (f"A {event} starts at {h}:{m} and ends at {h + 1}:00. How many minutes does it last?", 60 - m),
        (f"{who} travels for {h} hours. How many minutes is that?", 60 * h),
        (f"{who} leaves home at {h}:{m} and arrives 2 hours later. At what time does {who} arrive?", f"{h + 2}:{m}"),
        (f"{who}'s holiday lasts {h} weeks. How many days is that?", 7 * h),
    ]  # fmt: skip


def money(r: Random) -> Pairs:
    who, (one, two), a, b = r.choice(NAMES), r.sample(GOODS, 2), r.randint(3, 18), r.randint(2, 9)
    return [
        (f"{who} buys a {one} for ${a} and pays with $20. How much change does {who} get?", f"${20 - a}"),
        (f"A {one} costs ${a} and a {two} costs ${b}. How much do they cost together?", f"${a + b}"),
        (f"{who} saves ${b} each week. How much money is saved after {a} weeks?", f"${a * b}"),
        (f"{who} has {b} coins worth 10 cents each. How many cents is that?", 10 * b),
        (f"{who} has ${a + 20} and spends ${b} on a {one}. How much money is left?", f"${a + 20 - b}"),
    ]


TOPICS: dict[str, dict[str, Callable[[Random], Pairs]]] = {
    "Arithmetic": {
        "Addition": addition,
        "Subtraction": subtraction,
        "Multiplication": multiplication,
        "Division": division,
    },
    "Number sense": {
        "Place value": place_value,
        "Rounding": rounding,
        "Number patterns": patterns,
        "Factors and multiples": multiples,
    },
    "Parts of a whole": {
        "Fraction of an amount": fraction_of,
        "Adding fractions": adding_fractions,
        "Decimals": decimals,
        "Percentages": percentages,
    },
    "Measurement": {"Perimeter": perimeter, "Area": area, "Time": time, "Money": money},
}

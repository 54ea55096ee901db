"""Variants of word problems, held against formulas that are written out here by hand."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from random import Random

import pytest

from pipeline_lib.questions.record import Question
from pipeline_lib.questions.variants.exercise import Version
from pipeline_lib.questions.variants.word_problems import numerals
from pipeline_lib.questions.variants.word_problems.reading import read_word_problems

DIFFICULTIES = ("easy", "medium", "hard")
DRAWS = 20


def versions(text: str, answer: str, difficulties: tuple[str, ...] = DIFFICULTIES, **fields: object) -> list[Version]:
    question = Question("q", "concept", text, "bank", answer=answer, **fields)
    exercise = read_word_problems([question]).get("q")
    if exercise is None:
        return []
    rng = Random(0)
    drawn = [exercise.draw(rng, difficulty) for difficulty in difficulties for _ in range(DRAWS)]
    return [version for version in drawn if version]


def several(text: str, answer: str, **fields: object) -> list[Version]:
    drawn = versions(text, answer, **fields)
    assert len({version.answer for version in drawn}) >= 3
    return drawn


def numbers_in(text: str) -> list[Fraction]:
    return [Fraction(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]


def value_of(answer: str) -> Fraction:
    first, *rest = numbers_in(answer)
    return first / rest[0] if rest else first


KNOWN_FORMULAS: list[tuple[str, str, Callable[..., object]]] = [
    ("A pond has 34 ducks and 18 geese. How many birds are on it?", "52 (birds)", lambda a, b: a + b),
    ("A tin held 15 nails. Omar used 9. How many are left?", "6", lambda a, b: a - b),
    ("Each crate holds $$14$$ melons. How many melons are in $$6$$ crates?", "$$84$$", lambda a, b: a * b),
    ("A mill packs 1,872 kg of flour into 24 equal sacks. How heavy is each?", "78 kg", lambda a, b: a / b),
    ("A van seats 7 people. How many vans do 45 people need, if each is filled in turn?", "7", lambda a, b: -(-b // a)),
    ("Nina puts 59 eggs in trays of 8. How many eggs are left over?", "3 (eggs)", lambda a, b: a % b),
    ("Pens cost $1.35 each. Leo buys 7 and a bag for $4.20. What does he pay?", "$13.65", lambda a, b, c: a * b + c),
    ("Ana has 23 cards. Ivan has 8 more than Ana. How many have they in all?", "54", lambda a, b: 2 * a + b),
    ("A coat costs $140. It is sold at 25% off. What is its new price?", "$105", lambda a, p: a - a * p / 100),
    ("Mia answers 27 of 36 riddles. What percentage is that?", "75%", lambda a, b: 100 * a / b),
    ("Leo reads 2/7 of a comic, then 3/7. What fraction has he read?", "5/7", lambda a, b, c, d: a / b + c / d),
    ("A rectangular mat is 13 cm long and 6 cm wide. What is its perimeter?", "38 cm", lambda a, b: 2 * (a + b)),
    ("A hike lasts 7 hours. How many minutes is that?", "420", lambda a: 60 * a),
    ("A hall has 463 chairs. Round this to the nearest ten.", "460", lambda a: (a + 5) // 10 * 10),
    ("Eva thinks of 682. Which digit is in the tens place?", "8", lambda a: a // 10 % 10),
    ("A pattern goes 7, 13, 19, 25. What comes next?", "31", lambda a, b, c, d: d + (d - a) / 3),
    ("Hugo's marks are 61, 74, 80 and 69. What is their mean?", "71", lambda *marks: sum(marks) / 4),
    ("The ratio of cows to goats is 3:5. There are 21 cows. How many goats?", "35", lambda a, b, n: n / a * b),
    ("A shelf has 14 mugs and 21 cups. What is the ratio of mugs to cups?", "2:3", lambda a, b: a / b),
    (
        "Kofi has 42 figs and 30 dates for identical bags. What is the greatest number of bags he can fill?",
        "6",
        lambda a, b: math.gcd(int(a), int(b)),
    ),
    (
        "A bell rings every 6 minutes and a horn every 10. After how many minutes do they sound together again?",
        "30",
        lambda a, b: math.lcm(int(a), int(b)),
    ),
]


@pytest.mark.parametrize(("text", "answer", "formula"), KNOWN_FORMULAS)
def test_variants_have_the_answer_of_the_true_formula(text, answer, formula):
    for version in several(text, answer):
        assert value_of(version.answer) == formula(*numbers_in(version.text)), version
        assert re.sub(r"[\d.,]", "", version.answer) == re.sub(r"[\d.,]", "", answer)
        assert version.solution.endswith(version.answer)


@pytest.mark.parametrize(("text", "answer", "formula"), KNOWN_FORMULAS)
def test_slips_are_enough_distinct_and_wrong(text, answer, formula):
    for version in several(text, answer, options=(answer, "x", "y", "z")):
        values = [value_of(option) for option in (version.answer, *version.slips)]
        assert len(set(values)) == len(values) >= 4


def test_every_step_of_the_working_is_true():
    operations = {"+": lambda a, b: a + b, "−": lambda a, b: a - b, "×": lambda a, b: a * b, "÷": lambda a, b: a / b}
    checked = 0
    for text, answer, _ in KNOWN_FORMULAS:
        for version in several(text, answer):
            for left, sign, right, result in re.findall(r"^([\d.]+) (.) ([\d.]+) = ([\d.]+)$", version.solution, re.M):
                assert operations[sign](Fraction(left), Fraction(right)) == Fraction(result)
                checked += 1
    assert checked > 500


def test_a_subtraction_is_shown_as_one_and_not_as_a_remainder():
    for version in several("Each day Omar has 15 nails. He uses 9. How many are left?", "6"):
        assert "−" in version.solution
        assert "remainder" not in version.solution


def test_formulas_that_cannot_be_told_apart_give_no_variant():
    assert not versions("Each of 2 nests has 2 eggs. How many eggs is that?", "4")


def test_times_of_day_carry_into_the_next_hour():
    for version in several("A class starts at 9:40 and lasts 35 minutes. When does it end?", "10:15"):
        hours, minutes, length = numbers_in(version.text)
        assert tuple(numbers_in(version.answer)) == divmod(60 * hours + minutes + length, 60)


def test_number_words_stay_words():
    for version in several("Forty-six bees are in a hive and thirteen fly off. How many stay?", "33"):
        first, second = re.match(r"([A-Z][a-z -]+) bees are in a hive and ([a-z -]+) fly", version.text).groups()
        assert numerals.read(first)[0] - numerals.read(second)[0] == int(version.answer)


def test_numbers_survive_being_written_in_words_and_read_again():
    assert numerals.write(2314, numerals.Style("words")) == "two thousand three hundred fourteen"
    for number in [*range(1100), *Random(0).sample(range(1_000_000), 300)]:
        words = numerals.write(number, numerals.Style("words"))
        assert re.fullmatch(numerals.IN_WORDS, words)
        assert numerals.read(words)[0] == number


BAKERY = "A baker makes 9 trays of 14 buns and sells half of them. She gives away 20. How many buns are left?"
BAKERY_SOLUTION = "She makes 9 * 14 = 126 buns.\nShe keeps 126/2 = 63 of them.\nSo 63 - 20 = 43 buns are left."


def test_a_worked_solution_is_retold_with_the_new_numbers():
    for version in several(BAKERY, "43", solution=BAKERY_SOLUTION):
        trays, buns, gifts = map(int, numbers_in(version.text))
        made = trays * buns
        left = made // 2 - gifts
        assert made % 2 == 0
        assert left > 1
        assert version.solution.splitlines() == [
            f"She makes {trays} * {buns} = {made} buns.",
            f"She keeps {made}/2 = {made // 2} of them.",
            f"So {made // 2} - {gifts} = {left} buns are left.",
            f"Answer: {left}",
        ]


def test_a_solution_whose_wording_would_go_stale_gives_way_to_plain_steps():
    text = "A lift starts on floor 9 and climbs 14 floors, and then 18 more. Which floor is it on?"
    solution = "It reaches the 9 + 14 = 23rd floor.\nThen it is on floor 23 + 18 = 41."
    for version in several(text, "41", solution=solution):
        assert "23rd" not in version.solution or "9 + 14" in version.solution


def test_a_number_that_equals_a_constant_of_the_solution_stays():
    text = "Ravi saves $12 a month for 5 years, and spends $130. How much is left?"
    solution = "That is 5 * 12 = 60 months.\nHe saves 60 * 12 = $720.\nHe has 720 - 130 = $590."
    for version in several(text, "590", solution=solution):
        monthly, years, spent = numbers_in(version.text)
        assert int(version.answer) == monthly * 12 * years - spent


def test_a_step_that_the_solution_does_in_its_head_is_respected():
    text = "A press prints 45 sheets every 20 minutes. How many sheets does it print in 7 hours?"
    solution = "There are 3 spells in an hour, so 7 * 3 = 21 spells.\nIt prints 21 * 45 = 945 sheets, 20 at a time."
    for version in versions(text, "945", solution=solution):
        sheets, minutes, hours = numbers_in(version.text)
        assert int(version.answer) == sheets * hours * 60 / minutes


@pytest.mark.parametrize(
    ("text", "answer", "kept"),
    [
        ("A rainbow has 7 colours. Mia paints 9 rainbows. How many stripes is that in all?", "63", "7 colours"),
        ("Grade 3 has 24 pupils and Grade 4 has 29. How many pupils is that?", "53", "Grade 4 has"),
        ("On March 12 a stall sold 45 hats and 38 caps. How many things did it sell?", "83", "March 12"),
        ("Leo buys a kite for $13 and pays with a $20 bill. How much change does he get?", "$7", "$20 bill"),
        ("A deck has 52 cards. Ana deals 17. How many are left?", "35", "52 cards"),
        ("Three tanks hold 41, 26 and 18 fish. How many fish is that?", "85", "Three tanks"),
        ("Nina has 1 dog and 14 hens. How many animals has she?", "15", " 1 dog"),
    ],
)
def test_labels_facts_and_counts_of_lists_stay(text, answer, kept):
    assert all(kept in version.text for version in several(text, answer))


def test_a_day_keeps_to_its_hours_and_a_week_to_its_days():
    for version in several("A shop is open 11 hours a day, 6 days a week. How many hours a week is it open?", "66"):
        hours, days = numbers_in(version.text)
        assert hours <= 24
        assert days <= 7


def test_nobody_gets_too_old():
    drawn = several("Grandpa is 88 years old and Mia is 19. How much older is he?", "69 years")
    assert all(max(numbers_in(version.text)) < 100 for version in drawn)


def test_a_triangle_stays_possible():
    for version in several("A triangle has sides of 19 cm, 12 cm and 8 cm. What is its perimeter?", "39 cm"):
        sides = numbers_in(version.text)
        assert 2 * max(sides) < sum(sides)


def test_parts_stay_within_a_whole_that_the_formula_does_not_use():
    text = "A jar has 190 beads. 83 are red, 94 are blue and the rest are white. How many are red or blue?"
    for version in several(text, "177"):
        whole, red, blue = numbers_in(version.text)
        assert int(version.answer) == red + blue < whole


def test_numbers_that_add_up_in_the_story_still_do():
    text = (
        "Lena makes 30 candles. She sells 19 at $8 each and the remaining 11 at $6 each. They cost her $3 each. Profit?"
    )
    solution = "19 * 8 = 152\n11 * 6 = 66\n30 * 3 = 90\n152 + 66 - 90 = 128"
    for version in several(text, "128", solution=solution):
        made, first, _, rest, *_ = numbers_in(version.text)
        assert first + rest == made


def test_a_solution_that_feeds_on_itself_is_refused_at_once():
    lines = ["+".join([str(20**power)] * 20) + f" = {20 ** (power + 1)}" for power in range(5)]
    assert not versions(
        "A seed doubles, and then 20 more come. How many are there?", str(20**5), solution="\n".join(lines)
    )


def test_a_and_an_follow_the_new_number():
    drawn = several("Tom cuts a 9-inch strip from a 31-inch board. How long is the rest?", "22 inches")
    phrases = {phrase for version in drawn for phrase in re.findall(r"(an?) (\d+)-inch", version.text)}
    assert ("an", "8") in phrases
    assert all((article == "an") == (number in ("8", "11", "18")) for article, number in phrases)


def test_a_singular_unit_becomes_plural():
    drawn = several("Ana shares 43 plums equally among 6 friends. How many plums are left over?", "1 (plum)")
    assert all(re.fullmatch(r"[2-9] \(plums\)|1\d \(plums\)", version.answer) for version in drawn)


def test_names_change_and_keep_their_gender_but_surnames_stay():
    drawn = several("Mary has 31 pins. She gives 12 to Mr. Scott. How many has Mary now?", "19")
    names = {re.match(r"(\w+) has .* Mr\. Scott\. How many has \1 now", version.text)[1] for version in drawn}
    assert len(names) > 5
    assert names.isdisjoint({"Tom", "Omar", "Leo", "Ben", "David"})


def test_harder_versions_have_larger_numbers():
    text = "A pond has 340 frogs and 185 newts. How many animals is that?"
    totals = [sum(int(v.answer) for v in versions(text, "525", (difficulty,))) for difficulty in DIFFICULTIES]
    assert totals == sorted(totals)


def test_the_same_seed_gives_the_same_versions():
    assert versions(BAKERY, "43", solution=BAKERY_SOLUTION) == versions(BAKERY, "43", solution=BAKERY_SOLUTION)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("A pond has 34 ducks and 18 geese. How many birds are on it?", "57"),
        ("Then he found 14 more, beside the 23 from before. How many has he?", "37"),
        ("Mary has 31 pins and gives away 12. How many has Marry now?", "19"),
        ("Omar has 31 pins and gives away 12. How many has Felix now?", "19"),
        ("A field is 9 miles by 7 miles. What is its area?", "63 square metres"),
        ("A square lawn is 10 m by 6 m. What is its area?", "60"),
        ("Look at the picture below. Ana adds 14 dots to 23. How many are there?", "37"),
        ("A pipe fills a tub in 3 hours, and another in 6 hours. How long does it take them together?", "2"),
        ("Ana, Omar and Ivan found 40 shells. Ana found 12 and Paul found 15. How many did Ivan find?", "13"),
        ("The ratio of races Omar won was 3:2. If Omar won 12 races, how many did he lose?", "8"),
        ("A team has 12 players and 20 shirts. How many shirts does each player get?", "1.6666666666666667"),
        ("A frog can jump 40 cm. If it jumps up 40 cm and then slips down 20 cm, how high is it?", "20"),
        ("Using $80 left from shopping, she bought a $16 hat. How much is left?", "64"),
        ("A box of buns costs $six. Ana has 48 dollars. How many boxes can she buy?", "8"),
        ("A coach gave 42 caps to 12 players equally. How many caps did each player get?", "3"),
        ("Mints come in tubes of 8. Ana ate 21 mints. How many mints does she have left?", "5"),
        ("Ana has 23 cards and Ivan has 31. Who has more?", "Ivan"),
        ("Solve the riddle $$3x + 4 = 19$$ for the unknown.", "5"),
        ("A star has " + "9" * 400 + " atoms and gains 2. How many has it?", "1"),
        ("What is the total of " + "17, " * 5000 + "and 3?", "85003"),
        ("What is __import__('os').getcwd() when 14 is added to 23?", "37"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_broken_or_not_understood_gives_no_variant(text, answer):
    assert not versions(text, answer)


def test_no_text_makes_it_raise():
    rng = Random(0)
    numbers = ["0", "1", "2", "12", "0.5", "3/4", "0/5", "5/0", "0%", "150%", "0:00", "3:45", "half", "99999999", "ten"]
    wordings = [
        "each",
        "ratio",
        "nearest ten",
        "digit",
        "tens place",
        "pattern",
        "mean",
        "greatest same",
        "left",
        "hours",
    ]
    wordings += ["how many factors", "largest factor less than", "square area is", "least again", "triangle", "digits"]
    for _ in range(600):
        given = rng.choices(numbers, k=rng.randint(1, 4))
        text = "A tale of " + " and ".join(f"{rng.choice(wordings)} {number}" for number in given) + ", what is it?"
        answer = rng.choice([*numbers, "", "24", "6", "3"])
        solution = rng.choice([None, None, f"{given[0]} {rng.choice('+-*/')} {given[-1]} = {answer}", "((( = 1"])
        exercise = read_word_problems([Question("q", "c", text, "bank", ("a", "b"), answer, solution)]).get("q")
        if exercise:
            exercise.draw(rng, rng.choice(DIFFICULTIES))


@pytest.mark.parametrize(
    ("text", "answer", "fact"),
    [
        ("A rod is 15 inches long. 1 inch is 2.54 cm. How long is the rod in cm?", "38.1", "1 inch is 2.54 cm"),
        ("There are 14 pounds in a stone. A dog weighs 3 stones. How many pounds is that?", "42", "14 pounds in a"),
        ("The 49ers have 31 wins and the Rams have 18. How many more wins do the 49ers have?", "13", "The 49ers"),
    ],
)
def test_a_stated_conversion_or_a_name_keeps_its_number(text, answer, fact):
    made = versions(text, answer)
    assert made
    assert all(fact in version.text for version in made)


def test_a_sum_is_not_taken_for_a_common_multiple():
    text = "Omar met 14 poets, 10 cooks and 16 pilots at a fair. How many people did he meet?"
    made = versions(text, "40")
    assert made
    assert all(int(version.answer) == sum(map(int, re.findall(r"\d+", version.text))) for version in made)

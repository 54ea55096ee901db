"""Each check and each way of masking a question's wording, on literal strings."""

import pytest

from pipeline_lib.questions import absent, checks
from pipeline_lib.questions.wording import mask_numbers, template, unwrap_numbers


def test_seven_characters_are_too_short():
    assert checks.is_too_short("1 + 2 =")


def test_eight_characters_are_long_enough():
    assert not checks.is_too_short("1 + 2 =?")


@pytest.mark.parametrize("text", ["What is $$3 + 4?", "Add $$1$$ to $$2?"])
def test_an_odd_number_of_double_dollars_leaves_a_formula_open(text):
    assert checks.has_unclosed_formula(text)


def test_paired_double_dollars_close_their_formulas():
    assert not checks.has_unclosed_formula("Add $$1$$ to $$2$$.")


def test_a_price_opens_no_formula():
    assert not checks.has_unclosed_formula("A pen costs $5.")


def test_the_replacement_character_is_broken():
    assert checks.has_broken_character("What is 3 \ufffd 4?")


@pytest.mark.parametrize("text", ["$$\frac{1}{2}$$", "$$\boxed{3}$$", "$$3 \times 4$$", "$$3\right)$$"])
def test_a_latex_command_that_was_read_as_an_escape_is_broken(text):
    assert checks.has_broken_character(text)


def test_a_latex_command_with_its_backslash_is_whole():
    assert not checks.has_broken_character(r"$$\frac{1}{2} \times 4$$")


@pytest.mark.parametrize("text", ["Mon\t4\tTue\t5", "Add these:\nthree and four"])
def test_tabs_and_line_breaks_in_a_layout_are_not_broken(text):
    assert not checks.has_broken_character(text)


@pytest.mark.parametrize(
    "text",
    [
        "Ann has 3 cats in her home. Ann has 3 cats in her home. How many?",
        "小明家里养了三只白色的小猫和两只黑色的小狗。小明家里养了三只白色的小猫和两只黑色的小狗。",
    ],
)
def test_a_long_sentence_twice_is_a_repeat(text):
    assert checks.repeats_a_sentence(text)


def test_a_short_sentence_may_come_twice():
    assert not checks.repeats_a_sentence("Add 2. Add 2. What is the total?")


def test_sentences_that_differ_in_a_number_are_no_repeat():
    assert not checks.repeats_a_sentence("Ann has 3 cats in her home. Ann has 4 cats in her home.")


@pytest.mark.parametrize("text", ["Add 1 to 2.\nA. 3\nB. 3", "Add 1 to 2.\nA) 3\nB) 4\nC) 3"])
def test_one_option_under_two_letters_is_a_repeat(text):
    assert checks.repeats_an_option(text)


def test_different_options_are_no_repeat():
    assert not checks.repeats_an_option("Add 1 to 2.\nA. 3\nB. 4")


def test_only_a_line_that_starts_with_a_letter_is_an_option():
    assert not checks.repeats_an_option("Ann is in class A. 3 leave.\nBen is in class B. 3 leave.")


@pytest.mark.parametrize(
    "text",
    ["Count the squares in the figure.", "Read this simple bar chart.", "Here is a diagram. Count.", "See Fig. 2."],
)
def test_naming_a_figure_needs_a_picture(text):
    assert absent.needs_picture(text)


@pytest.mark.parametrize("text", ["Find the angle shown.", "What fraction is shaded?", "Name the polygon below."])
def test_pointing_at_something_unseen_needs_a_picture(text):
    assert absent.needs_picture(text)


@pytest.mark.parametrize(
    "text", ["Use the number line below to add.", "Find the town in the map.", "Is the shape on the left a square?"]
)
def test_placing_a_drawing_on_the_page_needs_a_picture(text):
    assert absent.needs_picture(text)


@pytest.mark.parametrize("text", ["Count. question_1-image_0", 'Count. <img src="a.png">', "Count. ![dots](a.png)"])
def test_a_link_to_an_image_needs_a_picture(text):
    assert absent.needs_picture(text)


@pytest.mark.parametrize("text", ["如图，有几个三角形？", "图中有几条线段？"])
def test_chinese_wording_for_a_figure_needs_a_picture(text):
    assert absent.needs_picture(text)


@pytest.mark.parametrize(
    "text",
    [
        "In the table, which day is best?",
        "Below is a table of 3 days. Which is best?",
        "Below is a table of 3 days. Which is best?\nA. Mon\nB. Tue",
    ],
)
def test_a_table_that_is_not_in_the_text_needs_a_picture(text):
    assert absent.needs_picture(text)


@pytest.mark.parametrize(
    "text",
    [
        "Below is a table of sales: 4, 5 and 6. What is their sum?",
        "Below is a table. Add its cells.\n| 4 | 5 |",
        "Add the cells in the table.\n| 4 | 5 |",
    ],
)
def test_a_table_that_follows_in_the_text_needs_no_picture(text):
    assert not absent.needs_picture(text)


@pytest.mark.parametrize("text", ["The picture book has 30 pages.", "Here are 12 pictures and 5 tables. How many?"])
def test_pictures_as_things_in_a_story_need_no_picture(text):
    assert not absent.needs_picture(text)


@pytest.mark.parametrize(
    "text",
    [
        "Find the slope of the graph of y = 2x + 1.",
        "What is the image of x = 2 under f(x) = 3x?",
        "Which is prime?\nA. 4\nB. 6\nC. None of the above",
        "Ann drew 9 pictures and sold 4 of the pictures. How many are left?",
        "Use the grid method for 23 x 14. Write your answer below.",
        "Continue the pattern below: 2, 4, 6, 8",
        "Use the table below.\n| 4 | 5 |\nWhat is the sum?",
        "Each drawing costs $3. What is the first significant figure of the cost of 12?",
        "Three films were shown, each 2 hours long. How long is that?",
    ],
)
def test_a_word_for_a_picture_alone_needs_none(text):
    assert not absent.needs_picture(text)


@pytest.mark.parametrize(
    "text",
    [
        "Find the slope of the graph of the line.",
        "Which is the graph of y = x in the pictures below?",
        "Find angle x (see diagram).",
        "The table shows five heights. What is their mean?",
        "Find the area of the triangle below in square cm.",
        "Look at the clock. What time is it?",
        "According to the table, who won?",
    ],
)
def test_a_thing_to_be_looked_at_needs_a_picture(text):
    assert absent.needs_picture(text)


@pytest.mark.parametrize(
    ("text", "lacks"),
    [
        ("How many rows does the following relational query?", True),
        ("Simplify the following expression:", True),
        ("Solve the following equation for x.", True),
        ("Simplify:", True),
        ("According to the passage, who won?", True),
        ("(a) Find 20% of 50. (b) Add 5 to your answer to the previous part.", False),
        ("Use your answer to the previous question to find x.", True),
        ("Given two sets and , find their union.", True),
        ("Simplify the following expression: x + x", False),
        ("The number 7 satisfies which of the following equations?", False),
    ],
)
def test_what_is_announced_must_follow(text, lacks):
    assert absent.lacks_a_part(text) == lacks


def test_an_announced_list_may_be_the_options():
    text = "Select the true one among the following statements."
    assert (absent.lacks_a_part(text), absent.lacks_a_part(text, has_options=True)) == (True, False)


def test_below_as_a_comparison_needs_no_picture():
    assert not absent.needs_picture("It is 3 degrees below zero. How cold is that?")


@pytest.mark.parametrize("text", ["Is 7 odd?", "7是奇数吗？"])
def test_a_question_mark_asks(text):
    assert checks.asks_something(text)


@pytest.mark.parametrize("text", ["3 + 4 = __", "3 + 4 = ( )", "3 + 4 =（）"])
def test_a_blank_asks(text):
    assert checks.asks_something(text)


@pytest.mark.parametrize("text", ["Solve x + 1 = 2.", "Now WORK OUT the sum.", "求它们的和。"])
def test_an_instruction_asks(text):
    assert checks.asks_something(text)


def test_a_statement_asks_nothing():
    assert not checks.asks_something("Ann has 3 cats (all black).")


def test_an_instruction_inside_another_word_asks_nothing():
    assert not checks.asks_something("The writer listens.")


@pytest.mark.parametrize("text", ["Add 3.", "Twelve cats sleep.", "Take half of it.", "有三只猫"])
def test_digits_and_number_words_give_a_number(text):
    assert checks.gives_a_number(text)


def test_one_is_taken_for_a_pronoun():
    assert not checks.gives_a_number("Which one is bigger?")


def test_a_number_word_inside_another_word_gives_no_number():
    assert not checks.gives_a_number("How often is weight measured?")


def test_a_name_is_mentioned_in_any_case_and_spacing():
    assert checks.mentions("Try LONG  division now.", "Long division")


def test_part_of_a_name_is_no_mention():
    assert not checks.mentions("Try division now.", "Long division")


@pytest.mark.parametrize(
    "text",
    [
        "Why?",
        "What is $$3 + 4?",
        "What is 3 \times 4?",
        "Ann has 3 cats in her home. Ann has 3 cats in her home.",
        "Add 1 to 2.\nA. 3\nB. 3",
    ],
)
def test_each_kind_of_malformed_text_has_its_fault_of_form(text):
    assert sum(has_fault(text) for has_fault in checks.FAULTS_OF_FORM) == 1


@pytest.mark.parametrize("number", ["7", "250", "4.5", "1,000,000"])
def test_masking_makes_any_number_in_digits_zero(number):
    assert mask_numbers(f"add{number}") == "add0"


def test_masking_drops_case_spacing_and_punctuation():
    assert mask_numbers("Now, ADD:\n$$x$$; why?!") == "nowaddxwhy"


def test_masking_keeps_operators():
    assert mask_numbers("3 + 4") != mask_numbers("3 - 4")


def test_masking_keeps_number_words():
    assert mask_numbers("Add three") != mask_numbers("Add four")


@pytest.mark.parametrize("number", ["Twelve", "one", "三十", "-3", "1/2", r"$$\frac{1}{2}$$", r"\dfrac{3}{4}"])
def test_a_template_masks_a_number_in_any_spelling(number):
    assert template(f"Double {number} now") == template("Double 7 now")


def test_a_template_tells_a_subtraction_from_a_negative_number():
    assert template("What is 5-3?") == "whatis0-0"


def test_a_template_ignores_full_width_forms():
    assert template("（３＋４）？") == template("(5+6)?")


def test_a_template_ignores_quotation_marks():
    assert template("Is “7” Ann’s?") == template('Is "7" Anns?')


def test_other_words_make_another_template():
    assert template("Ann has 3 cats.") != template("Ann has 3 dogs.")


@pytest.mark.parametrize(("text", "unwrapped"), [("Add $$12$$.", "Add 12."), ("Add $$ 4.5 $$.", "Add 4.5.")])
def test_a_bare_number_loses_its_dollars(text, unwrapped):
    assert unwrap_numbers(text) == unwrapped


@pytest.mark.parametrize("text", ["$$3 + 4$$", "$$x$$", "It costs $5 or $6."])
def test_a_formula_or_a_price_keeps_its_dollars(text):
    assert unwrap_numbers(text) == text


@pytest.mark.parametrize("text", ["$$x$$3$$y$$", "$$x\n+ 1$$3$$y$$"])
def test_a_number_between_two_formulas_is_not_taken_for_one(text):
    assert unwrap_numbers(text) == text

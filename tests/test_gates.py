"""The gates, the reward that follows from them, and the rejection of repeats."""

import polars as pl
import pytest

from pipeline_lib.generator.prompts import parse_completion
from pipeline_lib.questions.gates import Gates, reject_repeats, rewards

CONCEPTS = pl.DataFrame({"concept_id": ["a", "b"], "name": ["Adding whole numbers", "Odd"]})
BANK = pl.DataFrame({"concept_id": ["a", "b"], "text": ["What is $$1$$ + 2?", "Odd numbers end in"]})


def verify(questions, concept_ids):
    """A verifier that sees concept b wherever a question says "odd", and otherwise a."""
    predicted = ["b" if "odd" in text else "a" for text in questions]
    return pl.DataFrame({"alignment": 0.9, "predicted_concept": predicted})


@pytest.mark.parametrize(
    ("written", "concept", "rejected"),
    [
        ('What is 3 + 4, Sam?"}', "a", None),
        ('Ann has 3 picture books and gets 2. Find the total."}', "a", None),
        ('An odd number plus one is"}', "b", None),  # As that concept's own questions neither ask nor count.
        ("What is 3 + 4 and then", "a", "malformed"),
        ('What does "sum" mean?"}', "a", "malformed"),
        ('What is $$3 + 4?"}', "a", "malformed"),
        ('Ann has 3 cats in her home. Ann has 3 cats in her home. How many?"}', "a", "malformed"),
        ('"}', "a", "malformed"),
        ('Add 1 to 2?\\nA. 3\\nB. 3"}', "a", "malformed"),
        ('Add 1 to 2?\\nA. 3\\nB. 4"}', "a", None),
        ('What is $$3 \\times 4$$?"}', "a", "malformed"),
        ('In the table, which of 3 days is best?"}', "a", "picture"),
        ('Below is a table of 3 days. Which is best?"}', "a", "picture"),
        ('Below is a table of 3 days. Which is best?\\nA. Mon\\nB. Tue"}', "a", "picture"),
        ('Below is a table of sales: 4, 5 and 6. What is their sum?"}', "a", None),
        ('Here are 12 pictures and 5 tables. How many things are there?"}', "a", None),
        ('Here is a bar chart of 3 days. Which is best?"}', "a", "picture"),
        ('Below is a table. Add its 2 cells?\\n| 4 | 5 |"}', "a", None),
        ('What is -3 + 1/2?"}', "a", "copy"),
        ('What is three + four？"}', "a", "copy"),
        ('ADDING whole numbers ."}', "a", "echo"),
        ('Can you do 2 adding whole numbers?"}', "a", "echo"),
        ('How many squares are in the figure below?"}', "a", "picture"),
        ('如图，有几个三角形？请数一数"}', "a", "picture"),
        ('Ann has 3 cats and 4 dogs."}', "a", "incomplete"),
        ('How many pets has Ann?"}', "a", "incomplete"),
        ('What is 30 + 4.5?"}', "a", "copy"),
        ('Is the number 7 odd?"}', "a", "off_concept"),
    ],
)
def test_a_sample_is_rejected_by_the_first_gate_that_it_fails(written, concept, rejected):
    examined = Gates(CONCEPTS, BANK).examine([parse_completion(written)], [concept], verify)
    assert examined["rejected"].to_list() == [rejected]


def test_a_long_name_is_no_echo_where_the_concepts_own_questions_hold_it():
    bank = pl.DataFrame({"concept_id": "a", "text": ["Try adding whole numbers: 1 + 2?"]})
    assert Gates(CONCEPTS, bank).first_fault("Can you do 2 adding whole numbers?", "a") is None


def test_a_concept_with_no_questions_must_ask_but_need_not_give_a_number():
    gates = Gates(CONCEPTS, BANK.filter(concept_id="b"))
    assert gates.first_fault("Ann has 3 cats and 4 dogs.", "a") == "incomplete"
    assert gates.first_fault("How many pets has Ann?", "a") is None


@pytest.mark.parametrize(
    ("rejected", "gate_weight", "reward"),
    [(None, 0, 0.9), (None, 1 / 3, 0.9), ("off_concept", 0, 0.9), ("off_concept", 1 / 3, 0.6)],
)
def test_an_off_concept_sample_loses_the_gate_weights_share_of_its_reward(rejected, gate_weight, reward):
    examined = pl.DataFrame({"alignment": 0.9, "rejected": [rejected]})
    assert rewards(examined, gate_weight) == pytest.approx([reward])


@pytest.mark.parametrize("gate_weight", [0, 1 / 3])
def test_any_other_fault_earns_nothing(gate_weight):
    examined = pl.DataFrame({"alignment": 0.9, "rejected": ["malformed", "echo", "picture", "incomplete", "copy"]})
    assert rewards(examined, gate_weight) == [0] * 5


def test_only_the_first_passing_sample_of_a_template_is_kept():
    examined = pl.DataFrame(
        {"question": ["Add 1 to 2?", "Add 3 to 4?", "Add five to 6?"], "rejected": ["off_concept", None, None]}
    )
    assert reject_repeats(examined, [])["rejected"].to_list() == ["off_concept", None, "repeat"]


def test_every_sample_with_a_bank_questions_template_is_a_copy():
    examined = pl.DataFrame({"question": ["Add 1 to 2?", "Add 3 to 4?"], "rejected": None})
    assert reject_repeats(examined, ["Add 8 to 9?"])["rejected"].to_list() == ["copy", "copy"]

"""The question record, its id, and the sources of questions."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_lib.questions.identity import content_id
from pipeline_lib.questions.ranking import ranked_samples, spread_wordings
from pipeline_lib.questions.record import Question, from_table, split_options, to_table
from pipeline_lib.questions.sources import LanguageModelPool


def test_an_id_never_changes():
    assert content_id("What is 7 + 5?") == "new-8330c0b57a92336c"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("What is  7 + 5? ", "What is 7 + 5?"),
        ("Pick one.\r\nA) 1\r\nB) 2", "Pick one.\nA. 1\nB. 2"),
        ("Zoe\u0308 has 3.", "Zoë has 3."),
    ],
)
def test_spelling_makes_no_other_question(one, other):
    assert content_id(one) == content_id(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("7 + 5?", "7 + 6?"), ("Name Co.", "Name CO."), ("x²?", "x2?"), ("Pick.\nA. 1\nB. 2", "Pick.\nA. 2\nB. 1")],
)
def test_other_content_is_another_question(one, other):
    assert content_id(one) != content_id(other)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Pick.\nA. one\nB. two\nlines\nC) three", ("one", "two\nlines", "three")),
        ("Who is\nA. Lincoln?", ()),
        ("Steps:\nB. second\nA. first", ()),
    ],
)
def test_options_are_lettered_lines_from_a(text, options):
    assert split_options(text)[1] == options


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["\nA. ", "\nB) ", "\nB. ", "\nC. "])).map("".join))
def test_any_text_is_the_same_question_once_split_and_stored(text):
    question = Question.from_text(text, concept_id="c", source="variant", origin="q1")
    assert from_table(to_table([question])) == [question]
    assert content_id(question.full_text) == question.question_id


def test_only_gated_samples_that_differ_are_offered_and_all_are_drafts():
    texts = ["Ava adds 1 and 2.", "Dev adds 1 and 2.", "Ava adds 3 and 4.", "Dev adds 5 and 6.", "Why?", "How?", "Bad"]
    pool = pl.DataFrame({"concept_id": "c", "question": texts, "alignment": 0.9, "rejected": [*[None] * 6, "echo"]})
    assert ranked_samples(pool)["question"].to_list() == [texts[0], *texts[3:6]]
    assert [question.is_draft for question in LanguageModelPool(pool, "tiny").questions()] == [True] * 4


def test_every_wording_comes_before_any_comes_again():
    rows = pl.DataFrame({"question": ["New 1", "Add 1", "Add 2", "Take 1"], "alignment": [None, 0.8, 0.9, 0.1]})
    assert spread_wordings(rows)["question"].to_list() == ["Add 2", "Take 1", "New 1", "Add 1"]

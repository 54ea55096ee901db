"""What the generator reads, how its replies are parsed, and how a pool is filled with them."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_gates import BANK, verify

from pipeline_lib.core.models import byte_tokenizer
from pipeline_lib.generator import naming, prompts
from pipeline_lib.generator.pools import Sampler, summary
from pipeline_lib.generator.prompts import PromptBuilder
from pipeline_lib.generator.settings import SampleSettings
from pipeline_lib.generator.writers import Writer
from pipeline_lib.questions.gates import Gates

TOKENIZER = byte_tokenizer()
CONCEPTS = pl.DataFrame(
    {"module": "m", "concept_id": ["a", "b"], "name": ["Adding whole numbers", "Odd"], "topic": "t"}
)
NO_STATES = pl.DataFrame(schema={"module": pl.String})
AWKWARD_TEXT = st.lists(st.text() | st.sampled_from(['"}', "<|im_end|>", "\\", "\n"]), min_size=1).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(text=AWKWARD_TEXT, long=st.booleans())
def test_any_text_stays_text_in_a_prompt_and_a_completion(text, long):
    concepts = pl.DataFrame({"module": "m", "concept_id": "a", "name": text, "topic": text})
    states = pl.DataFrame({"module": "m", "mastery": [[0.5]]}) if long else NO_STATES
    (prompt,) = PromptBuilder(concepts, "x", states).prompts(["a"], TOKENIZER, np.random.default_rng(0))
    completion = prompts.target_completion(text, TOKENIZER)
    turns = ["system", "user", "assistant"]
    assert TOKENIZER(prompt + completion)["input_ids"].count(TOKENIZER.eos_token_id) == len(turns)

    completion = completion.removesuffix(TOKENIZER.eos_token)
    _, _, reply_start = prompt.partition("assistant\n<think>\n\n</think>\n\n")
    assert json.loads(reply_start + completion) == {"knowledge_concept": text, "question_text": text}
    assert prompts.parse_completion(completion) == (text.strip(), True)


def user_turn(prompt):
    _, _, rest = prompt.partition("user\n")
    turn, _, _ = rest.partition("<|im_end|>")
    return turn


def test_the_long_prompt_shuffles_one_students_masteries():
    states = pl.DataFrame({"module": "m", "mastery": [[0.1, 0.2], [0.8, 0.9]]})
    built = PromptBuilder(CONCEPTS, "x", states).prompts(["a"] * 40, TOKENIZER, np.random.default_rng(0))
    assert {user_turn(prompt) for prompt in built} == {
        "Adding whole numbers: 0.10\nOdd: 0.20",
        "Odd: 0.20\nAdding whole numbers: 0.10",
        "Adding whole numbers: 0.80\nOdd: 0.90",
        "Odd: 0.90\nAdding whole numbers: 0.80",
    }


@pytest.mark.parametrize(
    ("template", "ending"),
    [
        (TOKENIZER.chat_template, "assistant\n<think>\n\n</think>\n\n{"),
        ("{{ messages[1].content }}<think>\n", "</think>\n\n{"),
        (None, "s\n\nu\n\n{"),
    ],
)
def test_no_template_leaves_the_model_thinking(template, ending):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = template
    assert prompts.chat(tokenizer, "s", "u", "{").endswith(ending)


@pytest.mark.parametrize(
    ("written", "parsed"),
    [
        ('```json\n{"knowledge_concept": "Odd", "question_text": "Is \\"7\\" one?"}\n```', ('Is "7" one?', True)),
        ('{"question_text":"Why?", "knowledge_concept": "Odd"}', ("Why?", True)),
        ('{"knowledge_concept": "Odd", "question": "Why', ('{ "question": "Why', False)),
        ("knowledge_concept: Odd\nWhy?", ("Why?", False)),
    ],
)
def test_an_unparsable_reply_loses_its_concept(written, parsed):
    assert prompts.parse_reply(written) == parsed


class ScriptedWriter:
    """Stands in for a model: it gives these questions in turn, and closes the JSON after each."""

    tokenizer = TOKENIZER

    def __init__(self, questions):
        self.questions = iter(questions)

    def write(self, prompts, sampling, seed):
        return [next(self.questions) + '"}' for _ in prompts]


def scripted_sampler(questions):
    sampling = SampleSettings(per_concept=2, batch_size=8, max_new_tokens=9, temperature=1, top_p=1)
    prompt_builder = PromptBuilder(CONCEPTS, "x", NO_STATES)
    return Sampler(ScriptedWriter(questions), prompt_builder, Gates(CONCEPTS, BANK), verify, sampling, seed=0)


def bank_of(*rows):
    return pl.DataFrame(rows, ["concept_id", "text", "held_out"], orient="row")


def test_a_pool_grows_only_where_too_few_have_passed():
    first_round = ["Add 1 to 2?", "Add 3 to 4?", "odd or not?", "Say it is odd"]
    extra = ["Sum 1 and 2?", "Count to 5?", "Add 9 to 9?"]
    bank = bank_of(("a", "Sum 5 and 6?", False), ("a", "Count to 9?", True))
    pool = scripted_sampler(first_round + extra).pool(bank, wanted=2, most=5)
    assert "".join(pool["concept_id"]) == "aabbaaa"
    assert pool["rejected"].to_list() == [None, "repeat", None, None, "copy", "copy", "repeat"]
    assert pool.filter("extra")["question"].to_list() == extra
    assert not pool["prefix_seeded"].any()
    assert summary(pool)["passed"] == 0.75
    assert summary(pool)["rejected"]["copy"] == 2


def test_a_pool_has_the_columns_that_later_stages_read():
    pool = scripted_sampler(["Add 1 to 2?"] * 4).pool(BANK.with_columns(held_out=False))
    examined = ["concept_id", "question", "alignment", "predicted_concept", "rejected"]
    assert pool.columns == [*examined, "extra", "prefix_seeded"]


def test_a_missed_concept_is_seeded_by_its_training_questions_alone():
    ending = " numbers " + "and so on " * 7
    bank = bank_of(("b", 'Two "odd"' + ending, False), ("b", "Secret" + ending, True))
    pool = scripted_sampler(["Add 1 to 2?"] * 4 + [" sum to?", " make?"]).pool(bank, wanted=1, most=4)
    assert pool.filter("prefix_seeded")["question"].to_list() == ['Two "odd" sum to?', 'Two "odd" make?']


def test_a_question_of_the_models_choice_is_on_the_concept_that_the_verifier_sees():
    replies = ['{"knowledge_concept": "Odd", "question_text": "' + text for text in ("Add 1 to 2?", "Is 7 odd?")]
    chosen = scripted_sampler(replies).chosen("m", np.array([[0.1, 0.2], [0.8, 0.9]]), turn=0)
    assert chosen.select("concept_id", "question", "rejected").rows() == [
        ("a", "Add 1 to 2?", None),
        ("b", "Is 7 odd?", None),
    ]


def test_only_a_short_closed_reply_names_a_group(monkeypatch):
    monkeypatch.setattr(Writer, "write", lambda *_, **__: ['Fractions"}', "never closes", "x" * 80 + '"}'])
    assert naming.name_groups("tiny", [["a", "b"]] * 3) == ["Fractions", None, None]

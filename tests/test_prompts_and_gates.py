import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_lib.core.models import byte_tokenizer
from pipeline_lib.course.text import plain
from pipeline_lib.generator import gates, naming, prompts
from pipeline_lib.generator.pools import Sampler, summary
from pipeline_lib.generator.settings import SampleSettings
from pipeline_lib.generator.writers import Writer

TOKENIZER, RNG = byte_tokenizer(), np.random.default_rng(0)
CONCEPTS = pl.DataFrame(
    {"module": "m", "concept_id": ["a", "b"], "name": ["Adding whole numbers", "Odd"], "topic": "t"}
)
BANK = pl.DataFrame({"concept_id": ["a", "b"], "text": ["What is $$1$$ + 2?", "Odd numbers end in"]})
SHORT = pl.DataFrame(schema={"module": pl.String})


def verify(questions, concept_ids):
    return pl.DataFrame({"alignment": 0.9, "tests": ["b" if "odd" in text else "a" for text in questions]})


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.text() | st.sampled_from(['"}', "<|im_end|>", "\\", "\n"]), min_size=1).map("".join), st.booleans())
def test_any_text_stays_text_in_a_prompt_and_a_completion(text, long):
    concepts = pl.DataFrame({"module": "m", "concept_id": "a", "name": text, "topic": text})
    states = pl.DataFrame({"module": "m", "mastery": [[0.5]]}) if long else SHORT
    (prompt,) = prompts.Brief(concepts, "x", states).prompts(["a"], TOKENIZER, RNG)
    reply = prompts.completion(text, TOKENIZER)
    assert TOKENIZER(prompt + reply)["input_ids"].count(TOKENIZER.eos_token_id) == 3
    reply = reply.removesuffix(TOKENIZER.eos_token)
    whole = prompt.partition("assistant\n<think>\n\n</think>\n\n")[2] + reply
    assert json.loads(whole) == {"knowledge_concept": text, "question_text": text}
    assert prompts.parse(reply) == (text.strip(), True)


def test_the_long_prompt_shuffles_one_students_masteries():
    brief = prompts.Brief(CONCEPTS, "x", pl.DataFrame({"module": "m", "mastery": [[0.1, 0.2], [0.8, 0.9]]}))
    listed = {prompt.split("<|im_end|>")[1].split("user\n")[1] for prompt in brief.prompts(["a"] * 40, TOKENIZER, RNG)}
    pairs = [(f"Adding whole numbers: {a}", f"Odd: {b}") for a, b in (("0.10", "0.20"), ("0.80", "0.90"))]
    assert listed == {"\n".join(pair[::order]) for pair in pairs for order in (1, -1)}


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


def test_only_bare_numbers_lose_their_dollars():
    assert plain(pl.Series(["$$12$$ and $$x$$3$$y$$ cost $5"]))[0] == "12 and $$x$$3$$y$$ cost $5"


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
def test_gates_and_rewards(written, concept, rejected):
    examined = gates.Gates(CONCEPTS, BANK).examine([prompts.parse(written)], [concept], verify)
    assert examined["rejected"].to_list() == [rejected]
    assert gates.rewards(examined, 0) == [0.9 if rejected in (None, "off_concept") else 0]
    assert gates.rewards(examined, 1 / 3) == pytest.approx([{None: 0.9, "off_concept": 0.6}.get(rejected, 0)])


def scripted_pool(replies, bank, **limits):
    replies = iter(replies)
    writer = SimpleNamespace(tokenizer=TOKENIZER, write=lambda asked, *_: [next(replies) + '"}' for _ in asked])
    sampling = SampleSettings(per_concept=2, batch_size=8, max_new_tokens=9, temperature=1, top_p=1)
    sampler = Sampler(writer, prompts.Brief(CONCEPTS, "x", SHORT), gates.Gates(CONCEPTS, BANK), verify, sampling, 0)
    return sampler.pool(pl.DataFrame(bank, ["concept_id", "text", "held_out"], orient="row"), **limits)


def test_a_pool_grows_only_where_too_few_have_passed():
    replies = [
        "Add 1 to 2?",
        "Add 3 to 4?",
        "odd or not?",
        "Say it is odd",
        "Sum 1 and 2?",
        "Count to 5?",
        "Add 9 to 9?",
    ]
    pool = scripted_pool(replies, [("a", "Sum 5 and 6?", False), ("a", "Count to 9?", True)], wanted=2, most=5)
    assert "".join(pool["concept_id"]) == "aabbaaa" and not pool["led"].any()
    assert pool["rejected"].to_list() == [None, "repeat", None, None, "copy", "copy", "repeat"]
    assert (summary(pool)["passed"], summary(pool)["rejected"]["copy"]) == (0.75, 2)


def test_a_missed_concept_is_led_by_its_training_questions_alone():
    bank = [
        ("b", f"{start} numbers {'and so on ' * 7}", held) for start, held in [('Two "odd"', False), ("Secret", True)]
    ]
    pool = scripted_pool(["Add 1 to 2?"] * 4 + [" sum to?", " make?"], bank, wanted=1, most=4)
    assert pool.filter("led")["question"].to_list() == ['Two "odd" sum to?', 'Two "odd" make?']


def test_only_a_short_closed_reply_names_a_group(monkeypatch):
    monkeypatch.setattr(Writer, "write", lambda *_: ['Fractions"}', "never closes", "x" * 80 + '"}'])
    assert naming.name_groups("tiny", [["a", "b"]] * 3) == ["Fractions", None, None]

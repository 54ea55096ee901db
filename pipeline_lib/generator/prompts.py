"""The text that the generator reads and writes.

The paper's long prompt lists a student's mastery of every concept, though its generator is defined on the concept
alone (§3.4). The short one names only the concept and its place in the tree. Both end at the opening quote of
`question_text`, so the completion is exactly what the paper's gradient mask keeps.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase as Tokenizer


def quoted(text: str, tokenizer: "Tokenizer") -> str:
    """A JSON string in which nothing the user wrote is one of the model's control tokens."""
    literal = json.dumps(text, ensure_ascii=False)
    for token in tokenizer.added_tokens_encoder:
        if token in text and token.strip():
            literal = literal.replace(token, f"\\u{ord(token[0]):04x}{token[1:]}")
    return literal


def chat(tokenizer: "Tokenizer", system: str, user: str, reply_start: str = "") -> str:
    """A prompt after which the model replies at once, without thinking."""
    if not tokenizer.chat_template:
        return f"{system}\n\n{user}\n\n{reply_start}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    opening = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    # Some templates open a thought whatever they are told.
    return opening + "\n</think>\n\n" * opening.rstrip().endswith("<think>") + reply_start


def long_prompt(
    tokenizer: "Tokenizer",
    audience: str,
    state: Iterable[tuple[str, float]],
    rng: np.random.Generator,
    reply_start: str = "",
) -> str:
    """From each candidate's name and mastery. With no `reply_start`, the model chooses the concept."""
    lines = [f"{quoted(name, tokenizer)[1:-1]}: {mastery:.2f}" for name, mastery in state]
    system = (
        f"You write practice questions for {audience}. You are given one student's mastery of each concept, from 0 "
        "to 1. Choose the concept that will help this student most, and write one question that tests it. Reply with "
        'one JSON object that has the keys "knowledge_concept" and "question_text". Do not give the answer.'
    )
    return chat(tokenizer, system, "\n".join(lines[index] for index in rng.permutation(len(lines))), reply_start)


class Brief(NamedTuple):
    """What a writer is told about a course."""

    concepts: pl.DataFrame
    """`module, concept_id, name, topic`"""
    audience: str
    states: pl.DataFrame
    """`module`, and a training history's `mastery` of each of its concepts in turn. Empty for the short prompt."""

    def prompts(self, concept_ids: Sequence[str], tokenizer: "Tokenizer", rng: np.random.Generator) -> list[str]:
        """One for each of `concept_ids`. A long one shows a random training student."""
        concepts = self.concepts.rows_by_key("concept_id", named=True, unique=True)
        names = dict(self.concepts.group_by("module").agg("name").iter_rows())
        states = self.states.partition_by("module", as_dict=True)

        def ask(module: str, name: str, topic: str | None) -> str:
            start = f'{{"knowledge_concept": {quoted(name, tokenizer)}, "question_text": "'
            if not states:
                system = f"Write a question for {self.audience} in JSON."
                return chat(tokenizer, system, quoted(topic or name, tokenizer), start)
            masteries = states[module,]["mastery"]
            state = zip(names[module], masteries[int(rng.integers(len(masteries)))], strict=True)
            return long_prompt(tokenizer, self.audience, state, rng, start)

        return [ask(**concepts[concept_id]) for concept_id in concept_ids]


def completion(question: str, tokenizer: "Tokenizer") -> str:
    return quoted(question, tokenizer)[1:] + "}" + tokenizer.eos_token


def parse(written: str) -> tuple[str, bool]:
    """The question in a completion, and whether its JSON string closed. If not, all of it stands in (C.3)."""
    try:
        question, end = json.JSONDecoder(strict=False).raw_decode(f'"{written}')
        question.encode()  # Half of a surrogate pair is no text.
    except ValueError:
        return written.strip(), False
    return question.strip(), written[end - 1 :].lstrip()[:1] in ("}", ",")


def parse_reply(written: str) -> tuple[str, bool]:
    """The same for a whole reply. Where that fails, the concept's field is cut so as not to sway the verifier (C.3)."""
    if opening := re.search(r'"question_text"\s*:\s*"', written):
        question, closed = parse(written[opening.end() :])
        if closed:
            return question, True
    return re.sub(r'"?knowledge_concept"?\s*:\s*("(\\.|[^"])*"?|.*),?', "", written).strip(), False

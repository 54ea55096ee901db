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

_SHORT_INSTRUCTION = "Write a question for {audience} in JSON."
_LONG_INSTRUCTION = (
    "You write practice questions for {audience}. You are given one student's mastery of each concept, from 0 "
    "to 1. Choose the concept that will help this student most, and write one question that tests it. Reply with "
    'one JSON object that has the keys "knowledge_concept" and "question_text". Do not give the answer.'
)
_QUESTION_OPENING = re.compile(r'"question_text"\s*:\s*"')
# The key, quoted or not, and then a JSON string that may be unclosed, or else the rest of the line.
_CONCEPT_FIELD = re.compile(r'"?knowledge_concept"?\s*:\s*("(\\.|[^"])*"?|.*),?')


class Sample(NamedTuple):
    """What a model wrote, taken out of its JSON."""

    text: str
    closed: bool
    """Whether the model ended its JSON string, and so finished the text."""


def escaped(text: str, tokenizer: "Tokenizer") -> str:
    """Return text as it stands inside a JSON string, such that none of it is one of the model's control tokens."""
    literal = json.dumps(text, ensure_ascii=False)[1:-1]
    for token in tokenizer.added_tokens_encoder:
        if token in text and token.strip():
            # JSON reads the token back as it was, but the tokenizer doesn't know it with its first character escaped.
            literal = literal.replace(token, f"\\u{ord(token[0]):04x}{token[1:]}")
    return literal


def quoted(text: str, tokenizer: "Tokenizer") -> str:
    """Return text as a JSON string in which nothing is one of the model's control tokens."""
    return f'"{escaped(text, tokenizer)}"'


def chat(tokenizer: "Tokenizer", system: str, user: str, reply_start: str = "") -> str:
    """Return a prompt after which the model goes on from `reply_start` at once, without thinking."""
    if not tokenizer.chat_template:
        return f"{system}\n\n{user}\n\n{reply_start}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    prompt: str = tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    if prompt.rstrip().endswith("<think>"):  # Some templates open a thought whatever they are told.
        prompt += "\n</think>\n\n"
    return prompt + reply_start


class PromptBuilder(NamedTuple):
    """What a model is told about one course. It builds long prompts if it has `states`, and otherwise short ones."""

    concepts: pl.DataFrame
    """`module, concept_id, name, topic`, as in the `TrainingBank`."""
    audience: str
    states: pl.DataFrame
    """A row per training history: its `module`, and as `mastery` a list over that module's concepts, in order."""

    def prompts(self, concept_ids: Sequence[str], tokenizer: "Tokenizer", rng: np.random.Generator) -> list[str]:
        """Return a prompt for a question on each of these concepts. A long one shows a random training history."""
        concepts = self.concepts.rows_by_key("concept_id", named=True, unique=True)
        names_by_module = dict(self.concepts.group_by("module").agg("name").iter_rows())
        states_by_module = {module: states for (module,), states in self.states.group_by("module")}

        prompts = []
        for concept_id in concept_ids:
            concept = concepts[concept_id]
            reply_start = f'{{"knowledge_concept": {quoted(concept["name"], tokenizer)}, "question_text": "'
            if self.states.is_empty():
                prompt = self._short_prompt(concept["topic"] or concept["name"], tokenizer)
            else:
                histories = states_by_module[concept["module"]]["mastery"]
                mastery = histories[int(rng.integers(len(histories)))]
                prompt = self._long_prompt(names_by_module[concept["module"]], mastery, tokenizer, rng)
            prompts.append(prompt + reply_start)
        return prompts

    def choosing_prompts(
        self, module: str, masteries: Iterable[Iterable[float]], tokenizer: "Tokenizer", rng: np.random.Generator
    ) -> list[str]:
        """Return a long prompt for each row of [students, the module's concepts], which leaves the concept open."""
        names = self.concepts.filter(module=module)["name"].to_list()
        return [self._long_prompt(names, mastery, tokenizer, rng) for mastery in masteries]

    def _short_prompt(self, topic: str, tokenizer: "Tokenizer") -> str:
        return chat(tokenizer, _SHORT_INSTRUCTION.format(audience=self.audience), quoted(topic, tokenizer))

    def _long_prompt(
        self, names: list[str], mastery: Iterable[float], tokenizer: "Tokenizer", rng: np.random.Generator
    ) -> str:
        """List one student's mastery of each named concept, in a random order."""
        lines = [f"{escaped(name, tokenizer)}: {level:.2f}" for name, level in zip(names, mastery, strict=True)]
        shuffled = [lines[index] for index in rng.permutation(len(lines))]
        return chat(tokenizer, _LONG_INSTRUCTION.format(audience=self.audience), "\n".join(shuffled))


def target_completion(question: str, tokenizer: "Tokenizer") -> str:
    """Return what the model should write after a prompt: the question, the end of the JSON, and the end token."""
    return f'{escaped(question, tokenizer)}"}}{tokenizer.eos_token}'


def parse_completion(completion: str) -> Sample:
    """Read the text that follows a JSON string's opening quote. If it can't be read, all of it stands in (C.3)."""
    literal = f'"{completion}'
    try:
        text, end = json.JSONDecoder(strict=False).raw_decode(literal)
        text.encode()  # This refuses half of a surrogate pair, which is no text.
    except ValueError:
        return Sample(completion.strip(), closed=False)
    # After any other character, the quote was one within the question that the model failed to escape.
    field_ends = literal[end:].lstrip().startswith(("}", ","))
    return Sample(text.strip(), closed=field_ends)


def parse_reply(reply: str) -> Sample:
    """Read the question in a whole JSON reply.

    If it can't be read, the reply stands in without the concept that it names, which would sway the verifier (C.3).
    """
    opening = _QUESTION_OPENING.search(reply)
    if opening:
        sample = parse_completion(reply[opening.end() :])
        if sample.closed:
            return sample
    return Sample(_CONCEPT_FIELD.sub("", reply).strip(), closed=False)

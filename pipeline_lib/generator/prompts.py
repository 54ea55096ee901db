"""The text that the generator reads and writes.

The paper's prompt lists a student's mastery of every concept, though its generator is defined on the
concept alone (§3.4). Ours names only the concept and the topic above it. It ends at the opening quote
of `question_text`, so the completion is exactly what the paper's gradient mask keeps.
"""

import json
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase as Tokenizer


def quoted(text: str, tokenizer: "Tokenizer") -> str:
    """A JSON string in which nothing the user wrote is one of the model's control tokens."""
    literal = json.dumps(text, ensure_ascii=False)
    for token in tokenizer.get_added_vocab():
        if token.strip() and token in text:
            literal = literal.replace(token, f"\\u{ord(token[0]):04x}{token[1:]}")
    return literal


def chat(tokenizer: "Tokenizer", system: str, user: str, reply_start: str) -> str:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    opening = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    return f"{opening}{reply_start}"


def prompts(concepts: pl.DataFrame, audience: str, tokenizer: "Tokenizer") -> dict[str, str]:
    """A prompt for each concept id."""
    return {
        concept_id: chat(
            tokenizer,
            f"Write a question for {audience} in JSON.",
            quoted(topic or name, tokenizer),
            f'{{"knowledge_concept": {quoted(name, tokenizer)}, "question_text": "',
        )
        for concept_id, name, topic in concepts.select("concept_id", "name", "topic").iter_rows()
    }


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

"""Name groups of concepts with a language model."""

from pipeline_lib.generator.prompts import chat, parse_completion, quoted
from pipeline_lib.generator.settings import Sampling
from pipeline_lib.generator.writers import Writer

_INSTRUCTION = "Give the short title of the course topic that covers all these concepts, as JSON."
_REPLY_START = '{"topic": "'
_GREEDY = Sampling(batch_size=16, max_new_tokens=16, temperature=0, top_p=1.0)
_SHORTEST_TITLE = 2
_LONGEST_TITLE = 60


def name_groups(model: str, groups: list[list[str]]) -> list[str | None]:
    """Return a title for each group of concepts' names, or None where the model's reply is not a short title."""
    writer = Writer(model)
    prompts = []
    for group in groups:
        members = quoted("; ".join(group), writer.tokenizer)
        prompts.append(chat(writer.tokenizer, _INSTRUCTION, members, _REPLY_START))
    return [_title_in(completion) for completion in writer.write(prompts, _GREEDY, seed=[0])]


def _title_in(completion: str) -> str | None:
    title, closed = parse_completion(completion)
    if closed and _SHORTEST_TITLE <= len(title) <= _LONGEST_TITLE and title.isprintable():
        return title
    return None

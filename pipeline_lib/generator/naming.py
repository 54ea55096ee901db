"""Name groups of concepts with a language model."""

from pipeline_lib.generator.prompts import chat, parse, quoted
from pipeline_lib.generator.settings import Sampling
from pipeline_lib.generator.writers import Writer

_SAMPLING = Sampling(batch_size=16, max_new_tokens=16, temperature=0, top_p=1.0)


def name_groups(model: str, groups: list[list[str]]) -> list[str | None]:
    """None where the reply is not a short name."""
    writer = Writer(model)
    system = "Give the short title of the course topic that covers all these concepts, as JSON."
    asked = [
        chat(writer.tokenizer, system, quoted("; ".join(group), writer.tokenizer), '{"topic": "') for group in groups
    ]
    replies = map(parse, writer.write(asked, _SAMPLING, [0]))
    return [title if closed and 1 < len(title) <= 60 and title.isprintable() else None for title, closed in replies]

"""Load a pretrained model safely, or supply the parts of a tiny one that needs no download."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from transformers.utils.logging import disable_progress_bar

from pipeline_lib.core.devices import reuse_freed_memory
from pipeline_lib.core.hub import pinned
from pipeline_lib.core.messages import UserError

TINY_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}

_TINY_CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}{% endif %}"
)


class PretrainedArguments(NamedTuple):
    """The arguments of a call `from_pretrained(source, **options)`."""

    source: str
    options: dict[str, Any]


@contextmanager
def loading(name: str) -> Iterator[PretrainedArguments]:
    """Yield the arguments that load the named model, and turn a failure in the block into advice for the user.

    The arguments forbid running any code that comes with the model.
    """
    model = pinned(name)
    disable_progress_bar()
    reuse_freed_memory()
    try:
        yield PretrainedArguments(model.source, {"revision": model.revision, "trust_remote_code": False})
    except (OSError, ValueError) as error:
        raise UserError(
            f"Could not load the model {name!r}. Name a local folder, or a model that this machine can "
            f"download from Hugging Face. ({error})"
        ) from None


def byte_tokenizer() -> PreTrainedTokenizerFast:
    """Build the tiny models' tokenizer, which has a token per byte.

    Like Qwen3's, its chat template lets the model think unless it is told not to.
    """
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {byte: token for token, byte in enumerate(alphabet)}
    backend = Tokenizer(models.BPE(vocabulary, merges=[]))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<|im_start|>"])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=_TINY_CHAT_TEMPLATE,
    )

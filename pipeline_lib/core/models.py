"""Where a pretrained model comes from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from transformers.utils.logging import disable_progress_bar

from pipeline_lib.core.devices import reuse_freed_memory
from pipeline_lib.core.hub import pinned
from pipeline_lib.core.messages import UserError

TINY_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


@contextmanager
def loading(name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield what to call `from_pretrained` with."""
    source, revision = pinned(name)
    disable_progress_bar()
    reuse_freed_memory()
    try:
        yield source, {"revision": revision, "trust_remote_code": False}
    except (OSError, ValueError) as error:
        raise UserError(
            f"Could not load the model {name!r}. Name a local folder, or a model that this machine can "
            f"download from Hugging Face. ({error})"
        ) from None


def byte_tokenizer() -> PreTrainedTokenizerFast:
    """For the tiny models: a token per byte, and a template that thinks unless told not to, as Qwen3's does."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({byte: index for index, byte in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<|im_start|>"])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=(
            "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
            "{% if add_generation_prompt %}<|im_start|>assistant\n"
            "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}{% endif %}"
        ),
    )

"""A model behind an OpenAI-compatible server.

Prompts are rendered here and sent as plain completions. So the model reads exactly what it would in process, with
the start of its reply given and thinking off, which chat endpoints each ask for in a way of their own.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import urllib3

from pipeline_lib.core.messages import UserError
from pipeline_lib.generator.settings import Sampling, ServerSettings

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_PASSING = (408, 429, 500, 502, 503, 504)


class Connection:
    def __init__(self, settings: ServerSettings) -> None:
        self.url, self.key = str(settings.url).rstrip("/"), os.environ.get(settings.key_variable or "", "").strip()
        if settings.key_variable and not (self.key and self.key.isascii() and self.key.isprintable()):
            raise UserError(f"The variable that `key_variable` names holds no key. Set it to the key of {self.url}.")
        retries = urllib3.Retry(
            settings.retries, allowed_methods=None, status_forcelist=_PASSING, backoff_factor=0.5, raise_on_status=False
        )
        self.pool = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {self.key}"} if self.key else None,
            maxsize=settings.concurrency,
            timeout=settings.timeout,
            retries=retries,
        )

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        try:
            reply = self.pool.request("POST" if body else "GET", f"{self.url}/{path}", json=body, redirect=False)
            if reply.status == 200:
                return reply.json()
            fault = f"status {reply.status}, {reply.data.decode(errors='replace')}"
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            fault = str(getattr(error, "reason", error))
        fault = fault.replace(self.key, "…") if self.key else fault
        raise UserError(f"The server at {self.url} failed: {fault[:300]}. Check it, or raise its `timeout`.")


class Server:
    def __init__(self, name: str, tokenizer: "PreTrainedTokenizerBase", settings: ServerSettings) -> None:
        self.name, self.tokenizer, self.settings = settings.model or name, tokenizer, settings
        self.connection = Connection(settings)

    def complete(self, prompts: Sequence[str], sampling: Sampling, seed: int) -> list[str]:
        def one(number: int) -> str:
            body = {"model": self.name, "prompt": prompts[number], "max_tokens": sampling.max_new_tokens}
            body |= {"temperature": sampling.temperature, "top_p": sampling.top_p, "seed": (seed + number) % 2**31}
            match self.connection.ask("completions", body):
                case {"choices": [{"text": str(text)}, *_]}:
                    return text
            raise UserError(f"{self.connection.url} sent no completion. Is it an OpenAI-compatible `/v1` address?")

        with ThreadPoolExecutor(self.settings.concurrency) as threads:  # A failure cancels what hasn't started.
            return list(threads.map(one, range(len(prompts))))

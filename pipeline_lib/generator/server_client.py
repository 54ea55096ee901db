"""A client for a language model that runs behind an OpenAI-compatible server, such as vLLM.

It uses the plain `completions` endpoint, and the caller applies the chat template. So a served model reads exactly the
text that a local one would. A chat endpoint has no standard way to start the model's reply for it, or to turn off its
thinking mode.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

import urllib3

from pipeline_lib.core.messages import UserError
from pipeline_lib.generator.settings import Sampling, ServerSettings

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
_BACKOFF_SECONDS = 0.5
_LONGEST_CAUSE = 300  # In characters. A server's error may be a whole page.
_SEED_LIMIT = 2**31  # A seed below this fits a signed 32-bit integer, as some servers need.


def read_key(settings: ServerSettings) -> str | None:
    """Return the server's key from the environment, or None if it takes none.

    A key that is missing, or that couldn't go in a header, is refused. The message leaves out the variable's name, in
    case the key itself was pasted there.
    """
    if settings.key_variable is None:
        return None
    key = os.environ.get(settings.key_variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise UserError(
            f"The variable that `key_variable` names holds no usable key. Set it to the key of {settings.base_url}."
        )
    return key


class Connection:
    """Sends JSON requests to one server, and tries again after a temporary failure. Threads may share it."""

    def __init__(self, settings: ServerSettings) -> None:
        self.url = settings.base_url
        self._key = read_key(settings)
        retries = urllib3.Retry(
            total=settings.retries,
            allowed_methods=None,  # This allows all of them, and so POST.
            status_forcelist=_RETRIED_STATUSES,
            backoff_factor=_BACKOFF_SECONDS,
            raise_on_status=False,  # So that the last reply's own message can be shown.
        )
        self._pool = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
            maxsize=settings.concurrency,
            timeout=settings.timeout,
            retries=retries,
        )

    def request(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """POST the body, or GET if there is none, and return the reply's JSON.

        A redirect counts as a failure, so that the key and the prompts go to no other address.
        """
        method = "GET" if body is None else "POST"
        try:
            reply = self._pool.request(method, f"{self.url}/{path}", json=body, redirect=False)
            if reply.status == HTTPStatus.OK:
                return reply.json()
            cause = f"status {reply.status}, {reply.data.decode(errors='replace')}"
        except (urllib3.exceptions.HTTPError, ValueError) as error:  # A ValueError is a reply that isn't JSON.
            cause = str(getattr(error, "reason", error))
        if self._key:
            cause = cause.replace(self._key, "…")  # A server may quote the key that it refuses.
        raise UserError(
            f"The server at {self.url} failed: {cause[:_LONGEST_CAUSE]}. If it is slow, raise its `timeout`."
        )


class ServedModel:
    """A model on a server, which stands in for a local `LanguageModel`. Callers make prompts with its `tokenizer`."""

    def __init__(self, name: str, tokenizer: "PreTrainedTokenizerBase", settings: ServerSettings) -> None:
        self.tokenizer = tokenizer
        self._name_on_server = settings.model or name
        self._concurrency = settings.concurrency
        self._connection = Connection(settings)

    def complete(self, prompts: Sequence[str], sampling: Sampling, seed: int) -> list[str]:
        """Return the text that follows each prompt. Each is a request with a seed of its own, and several run at once.

        A failure cancels the requests that haven't started.
        """

        def complete_one(index: int) -> str:
            return self._request_completion(prompts[index], sampling, (seed + index) % _SEED_LIMIT)

        with ThreadPoolExecutor(self._concurrency) as threads:
            return list(threads.map(complete_one, range(len(prompts))))

    def _request_completion(self, prompt: str, sampling: Sampling, seed: int) -> str:
        body = {
            "model": self._name_on_server,
            "prompt": prompt,
            "max_tokens": sampling.max_new_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": seed,
        }
        match self._connection.request("completions", body):
            case {"choices": [{"text": str(text)}, *_]}:
                return text
        raise UserError(f"{self._connection.url} sent no completion. Is it an OpenAI-compatible `/v1` address?")

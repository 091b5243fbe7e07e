"""Asks a language model at an OpenAI-compatible endpoint for JSON, until the answer is valid."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx
import orjson

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.event_set import Json, check_schema

MAX_TOKENS = 4096
MAX_REPLY_BYTES = 1 << 20
LONGEST_PAUSE = 30


class NoValidAnswer(Exception):
    """Every attempt failed. The message gives the last cause."""


class _CutShort(Exception):
    pass


@dataclass(frozen=True)
class LanguageModel:
    endpoint: str
    """The base URL, up to and without `/chat/completions`."""
    model: str
    api_key: str = field(default="", repr=False)
    attempts: int = 4
    timeout: float = 300
    report: Callable[[str], None] = lambda message: None
    sleep: Callable[[float], None] = time.sleep

    def ask(self, task: str, question: str, part: str, schema: Json, check: Callable[[Any], None]) -> Any:
        """An answer that fits `schema` and that `check` accepts; it refuses by ValueError."""
        system = f"{task}\nAnswer with JSON alone, under this schema: {orjson.dumps(schema).decode()}"
        opening = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        messages, problem = opening, ""
        for attempt in range(1, self.attempts + 1):
            try:
                text = self._complete(messages, part, schema)
            except _CutShort as error:
                # Sending it back would fill a small model's context.
                messages, problem = opening, str(error)
            except ConnectionError as error:
                problem = str(error)
                if attempt < self.attempts:
                    self.sleep(min(2**attempt, LONGEST_PAUSE))
            else:
                try:
                    # Models like to wrap their JSON in a code fence or a sentence.
                    answer = orjson.loads(text[max(text.find("{"), 0) : text.rfind("}") + 1] or text)
                    check_schema(answer, schema)
                    check(answer)
                    return answer
                except (ValueError, RecursionError) as error:
                    problem = str(error)
                    again = f"That is not valid: {problem}. Send all of the JSON again, corrected."
                    messages = [
                        *opening,
                        {"role": "assistant", "content": text},
                        {"role": "user", "content": again},
                    ]
            self.report(f"attempt {attempt} of {self.attempts} failed: {problem}")
        raise NoValidAnswer(
            f"{self.model} gave no valid {part} in {self.attempts} attempts; the last: {problem}"
        )

    def _complete(self, messages: list[dict[str, str]], part: str, schema: Json) -> str:
        """ConnectionError for what may pass; InputError for what a retry would not mend."""
        request: Json = {
            "model": self.model,
            "messages": messages,
            "max_tokens": MAX_TOKENS,
            "response_format": {"type": "json_schema", "json_schema": {"name": part, "schema": schema}},
        }
        if not (self.api_key.isascii() and self.api_key.isprintable() and " " not in self.api_key):
            raise InputError("The API key holds a space or another character that no key has")
        headers = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        url, body = f"{self.endpoint.rstrip('/')}/chat/completions", b""
        try:
            with httpx.stream("POST", url, json=request, headers=headers, timeout=self.timeout) as response:
                for chunk in response.iter_bytes():
                    if len(body := body + chunk) > MAX_REPLY_BYTES:
                        raise InputError(
                            f"The endpoint's reply is past the limit of {MAX_REPLY_BYTES:,} bytes"
                        )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise InputError("The endpoint must be a URL that starts with http:// or https://") from error
        except httpx.HTTPError as error:
            raise ConnectionError(f"the endpoint did not answer ({type(error).__name__})") from error
        if response.status_code in (408, 429) or response.is_server_error:
            raise ConnectionError(f"the endpoint answered {response.status_code}")
        if not response.is_success:
            said = body.decode(errors="replace")
            said = said.replace(self.api_key, "***") if self.api_key else said
            raise InputError(f"The endpoint answered {response.status_code}: {said[:300]!r}")
        try:
            choice = orjson.loads(body)["choices"][0]
            text = str(choice["message"]["content"])
        except (ValueError, LookupError, TypeError) as error:
            raise InputError("The endpoint's reply is not a chat completion") from error
        if choice.get("finish_reason") == "length":
            raise _CutShort(
                f"the answer was cut off, at {MAX_TOKENS:,} tokens or the end of the model's context"
            )
        return text

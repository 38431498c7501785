"""What only the user can decide. Every doubt of a draft goes through `Choices.choose`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dataprep.errors import DataprepError, choices, listing, printable
from dataprep.formats import Input

Ask = Callable[[str, list[str]], str]
"""Puts a question to the user, and returns one of its options."""


@dataclass
class Choices:
    picked: Mapping[str, str] = field(default_factory=dict)
    """The answers of `--pick`, by topic."""
    ask: Ask | None = None
    """None if there is no terminal."""
    unsettled: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The draft's key `choose`, which stops a build."""
    declined: set[Input] = field(default_factory=set)
    """The files of the options that were not taken, which need no second question."""
    _answers: dict[str, str] = field(default_factory=dict)

    def choose(self, topic: str, question: str, options: Iterable[str]) -> str:
        """The user's answer. Without one it is the first option, and the draft will not build."""
        options, question = list(options), printable(question)
        if topic in self._answers:
            return self._answers[topic]
        if topic in self.picked:
            if (answer := self.picked[topic]) not in options:
                raise DataprepError(
                    f"--pick {topic}: '{answer}' is no option. {choices(answer, options)}"
                )
        elif self.ask:
            answer = self.ask(question, options)
        else:
            answer = options[0]
            self.unsettled[topic] = {"question": question, "options": options}
        self._answers[topic] = answer
        return answer

    def choose_files(
        self, topic: str, question: str, options: Mapping[str, list[Input]]
    ) -> list[Input]:
        chosen = options[self.choose(topic, question, options)]
        self.declined |= {file for files in options.values() for file in files} - set(chosen)
        return chosen

    def require_picks_used(self) -> None:
        if unused := [topic for topic in self.picked if topic not in self._answers]:
            topics = f" Its choices are: {listing(self._answers)}." if self._answers else ""
            raise DataprepError(f"--pick {unused[0]}: this draft has no such choice.{topics}")

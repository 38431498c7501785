"""What only the user can decide. Every doubt of a draft goes through `Choices.choose`."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dataprep.errors import DataprepError, choices, listing, printable, warn
from dataprep.formats import Input

ALL = "all"
"""The option that takes the files of all the others, and any that they leave."""

Ask = Callable[[str, list[str]], str]
"""Puts a question and its options to the user, and returns the answer."""


class _Question(NamedTuple):
    text: str
    options: list[str]
    accepts: Callable[[str], object]

    def takes(self, answer: str) -> bool:
        return answer in self.options or bool(self.accepts(answer))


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
    _assumed: dict[str, _Question] = field(default_factory=dict)

    def choose(
        self,
        topic: str,
        question: str,
        options: Iterable[str],
        accepts: Callable[[str], object] = lambda _: False,
        assumed: str | None = None,
    ) -> str:
        """The user's answer. Without one it is the first option, and the draft will not build.

        `accepts` tells further valid answers, which are too many to list. `assumed` is the option
        that the data points to. It needs no answer, unless `reconsider` finds another doubt.
        """
        options = list(dict.fromkeys([assumed, *options] if assumed else options))
        asked = _Question(printable(question), options, accepts)
        if topic in self._answers and asked.takes(self._answers[topic]):
            return self._answers[topic]
        if topic in self.picked:
            if not asked.takes(answer := self.picked[topic]):
                raise DataprepError(
                    f"--pick {topic}: '{answer}' is no option. {choices(answer, options)}"
                )
        elif assumed:
            self._assumed.setdefault(topic, asked)
            return assumed
        else:
            answer = self._put(topic, asked)
        self._answers[topic] = answer
        return answer

    def _put(self, topic: str, asked: _Question) -> str:
        if self.ask is None:
            self.unsettled[topic] = {"question": asked.text, "options": asked.options}
            return asked.options[0]
        while not asked.takes(answer := self.ask(asked.text, asked.options)):
            warn(f"'{answer}' is no option")
        return answer

    def reconsider(self) -> bool:
        """Data that raised one doubt is not plain, so what was assumed of it is asked too.

        True if an answer overturns an assumption, so that the draft has to be made again.
        """
        assumed, self._assumed = self._assumed, {}
        for topic, asked in assumed.items() if self._answers.keys() - self.picked.keys() else ():
            if topic not in self._answers:
                text = f"{asked.text} The data suggests the first option."
                self._answers[topic] = self._put(topic, asked._replace(text=text))
                if self._answers[topic] != asked.options[0]:
                    self.declined.clear()
                    return True
        return False

    def has_asked(self, topic: str) -> bool:
        return topic in self._answers

    def choose_files(
        self, topic: str, question: str, options: Mapping[str, list[Input]]
    ) -> list[Input]:
        chosen = options[self.choose(topic, question, options)]
        # The question says nothing of a file that only the option `all` has.
        offered = {file for name, files in options.items() if name != ALL for file in files}
        self.declined |= offered - set(chosen)
        return chosen

    def drop_moot_picks(self, redraft: Callable[["Choices"], object]) -> None:
        """Drops the picks for questions that only come up without another pick.

        Drafting again tells those from mistakes, which stay errors.
        """
        used = [topic for topic in self.picked if topic in self._answers]
        for omitted in dict.fromkeys([tuple(used), *((topic,) for topic in used)]) if used else ():
            if not (unused := self.picked.keys() - self._answers.keys()):
                return
            other = Choices({t: answer for t, answer in self.picked.items() if t not in omitted})
            with suppress(DataprepError):
                redraft(other)
            moot = unused & other._answers.keys()
            for topic in sorted(moot):
                warn(f"--pick {topic} is not used: the other picks leave no such choice")
            self.picked = {t: answer for t, answer in self.picked.items() if t not in moot}

    def require_picks_used(self) -> None:
        if unused := [topic for topic in self.picked if topic not in self._answers]:
            topics = f" Its choices are: {listing(self._answers)}." if self._answers else ""
            raise DataprepError(f"--pick {unused[0]}: this draft has no such choice.{topics}")

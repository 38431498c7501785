"""What only the user can decide. Every doubt of a draft goes through `Choices.choose`."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dataprep.errors import DataprepError, choices, listing, printable, warn
from dataprep.formats import Input

ALL = "all"
"""The option that takes the files of all the others, and any that they leave."""

Ask = Callable[[str, list[str]], str]
"""Puts a question and its options to the user, and returns the answer."""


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
    _assumed: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The questions that were not put, as they would stand in `unsettled`."""
    _has_doubts: bool = False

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
        that the data points to. It is taken without asking, unless the data raises some doubt.
        """
        options = list(dict.fromkeys([assumed, *options] if assumed else options))
        question = printable(question) + " The data suggests the first option." * bool(assumed)
        known = self.picked.get(topic, self._answers.get(topic))
        if known is not None and (known in options or accepts(known)):
            answer = known
        elif topic in self.picked:
            raise DataprepError(
                f"--pick {topic}: '{known}' is no option. {choices(str(known), options)}"
            )
        elif assumed and not (self.ask and self._has_doubts):
            self._assumed.setdefault(topic, {"question": question, "options": options})
            return assumed
        elif self.ask:
            while (answer := self.ask(question, options)) not in options and not accepts(answer):
                warn(f"'{answer}' is no option")
        else:
            answer = options[0]
            self.unsettled[topic] = {"question": question, "options": options}
        self._has_doubts |= topic not in self.picked
        self._answers[topic] = answer
        return answer

    def reconsider(self) -> bool:
        """Data that raised one doubt is not plain, so what was assumed of it is asked too.

        True if the draft has to be made again for that, as on a terminal.
        """
        assumed = {t: each for t, each in self._assumed.items() if t not in self._answers}
        self._assumed = {}
        if self._has_doubts and self.ask is None:
            self.unsettled |= assumed
        return self._has_doubts and self.ask is not None and bool(assumed)

    def has_asked(self, topic: str) -> bool:
        return topic in self._answers

    def choose_files(
        self, topic: str, question: str, options: Mapping[str, list[Input]]
    ) -> list[Input]:
        """An answer such as `a,b` takes the files of several options."""
        answer = self.choose(
            topic, question, options, lambda text: {*text.split(",")} <= {*options}
        )
        several = (file for name in answer.split(",") for file in options[name])
        chosen = options[answer] if answer in options else [*dict.fromkeys(several)]
        # Together the files lie in another way than the first option's, which the user has seen.
        self._has_doubts |= answer not in options or answer == ALL != next(iter(options))
        # The question says nothing of a file that only the option `all` has.
        offered = {file for name, files in options.items() if name != ALL for file in files}
        self.declined |= offered - set(chosen)
        return chosen

    def choose_one(self, topic: str, question: str, options: Mapping[str, list[Input]]) -> str:
        """For files that cannot be taken together. Gives the name of the chosen ones."""
        chosen = self.choose(topic, question, options)
        self.declined |= {file for name in options.keys() - {chosen} for file in options[name]}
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

"""A Hugging Face dataset card: a README.md that starts with metadata in YAML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import yaml

from dataprep.draft.hubs.metadata import as_list, as_map, as_text
from dataprep.errors import DataprepError, choices, listing

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)", re.DOTALL)
_HEADING = re.compile(r"^#+[ \t]+(.*)\n", re.MULTILINE)
_BIBTEX = re.compile(r"^@\w+[ \t]*\{", re.MULTILINE)


@dataclass(frozen=True)
class Card:
    metadata: Mapping[str, Any]
    body: str

    @classmethod
    def parse(cls, data: bytes) -> Self:
        text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        if not (front := _FRONT_MATTER.match(text)):
            return cls({}, text)
        try:
            metadata = yaml.safe_load(front[1] or "")
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            problem = getattr(error, "problem", None) or error
            raise DataprepError(f"the metadata in README.md is not valid YAML: {problem}") from None
        return cls(as_map(metadata), text[front.end() :])

    @property
    def configs(self) -> dict[str, Mapping[str, Any]]:
        entries = map(as_map, as_list(self.metadata.get("configs")))
        return {as_text(entry.get("config_name")) or "default": entry for entry in entries}

    def choose_config(self, wanted: str | None) -> str:
        """The name of the config that was asked for, or else of the default one."""
        configs = self.configs or {"default": {}}
        if wanted is not None:
            if wanted not in configs:
                raise DataprepError(f"there is no config '{wanted}'. {choices(wanted, configs)}")
            return wanted
        marked = [name for name, entry in configs.items() if entry.get("default") is True]
        marked += [name for name in configs if name == "default" or len(configs) == 1]
        if marked:
            return marked[0]
        raise DataprepError(
            f"it has {len(configs)} configs and no default. "
            f"Choose one with --config: {listing(configs, most=50)}"
        )

    def data_files(self, config: str) -> dict[str, list[str]]:
        """The globs of each split. Empty if the card leaves the splits to the files' names."""
        patterns: dict[str, list[str]] = {}
        for entry in as_list(self.configs.get(config, {}).get("data_files")):
            if not isinstance(entry, Mapping):
                entry = {"split": "train", "path": entry}
            paths = map(as_text, as_list(entry.get("path")))
            patterns.setdefault(as_text(entry.get("split")), []).extend(paths)
        return patterns

    def features(self, config: str) -> list[Mapping[str, Any]]:
        """The entries that describe the config's columns, each with a `name`."""
        features = self.configs.get(config, {}).get("features")
        for info in map(as_map, as_list(self.metadata.get("dataset_info"))):
            if as_text(info.get("config_name", "default")) == config:
                features = features or info.get("features")
        return [as_map(feature) for feature in as_list(features)]

    @property
    def about(self) -> dict[str, str]:
        """A recipe's `description`, `license` and `citation`. Any of them may be empty."""
        licences = map(as_text, as_list(self.metadata.get("license")))
        other = as_text(self.metadata.get("license_name")) or "other"
        return {
            "description": self._description(),
            "license": ", ".join(other if name == "other" else name for name in licences),
            "citation": self._citation(),
        }

    def _section(self, title: str) -> str:
        """The text under the first heading that matches `title` and has any."""
        parts = _HEADING.split(self.body)
        sections = zip(parts[1::2], map(str.strip, parts[2::2]), strict=True)
        texts = (text for heading, text in sections if re.search(title, heading, re.IGNORECASE))
        return next(filter(None, texts), "")

    def _description(self) -> str:
        text = self._section("summary") or _HEADING.sub("\n", self.body)
        paragraphs = (paragraph.strip() for paragraph in text.split("\n\n"))
        prose = (paragraph for paragraph in paragraphs if paragraph[:1].isalnum())
        return next(prose, as_text(self.metadata.get("pretty_name")))

    def _citation(self) -> str:
        section = self._section("citation|cite")
        text = section or self.body
        if entry := _BIBTEX.search(text):
            return re.split(r"```|\n\n(?!@)", text[entry.start() :])[0].strip()
        if "More Information Needed" in section:  # What the card's template says.
            return ""
        return re.sub(r"```\w*", "", section).strip()

"""README.md: metadata in YAML for the Hugging Face Hub and for `init`, then a page for people."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import xxhash
import yaml

from dataprep.download.secrets import each_text, host_and_name
from dataprep.errors import listing, printable
from dataprep.exporting.columns import feature_in_card, written_form
from dataprep.exporting.manifest import KEY, About, ExportedSource, ExportManifest
from dataprep.table.field import shape_text

_FENCE = "---\n"
_HASH_KEY = "dataprep_card_hash"
_MOST_NAMES_SHOWN = 1000
# The Hub refuses a card whose `license` is not on its list. These are the usual ones for data.
_HUB_LICENCES = re.compile(
    r"cc0-1\.0|cc-by-(2\.0|2\.5|3\.0|4\.0)|cc-by-(sa|nc|nc-sa|nc-nd)-[34]\.0|cc-by-nd-4\.0|mit"
    r"|apache-2\.0|bsd-[23]-clause|gpl-[23]\.0|odbl|odc-by|pddl|cdla-permissive-[12]\.0"
    r"|cdla-sharing-1\.0|unlicense|unknown"
)


def render_card(manifest: ExportManifest, recipe: Mapping[str, Any]) -> str:
    page = "\n\n".join(_page(manifest, recipe))
    text = f"{_yaml(_metadata(manifest))}{_FENCE}\n{page}\n"
    return _FENCE + _hash_line(text) + text


def is_as_written(card: str) -> bool:
    """False once somebody has edited the card."""
    line, _, text = card.removeprefix(_FENCE).partition("\n")
    return f"{line}\n" == _hash_line(text)


def metadata_of(card: str) -> Mapping[str, Any]:
    """Empty if the card has none that can be read."""
    try:
        metadata = yaml.safe_load(card.removeprefix(_FENCE).partition(f"\n{_FENCE}")[0])
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return metadata if isinstance(metadata, Mapping) else {}


def _hash_line(text: str) -> str:
    return f'{_HASH_KEY}: "{xxhash.xxh3_64_hexdigest(text.encode())}"\n'


def _metadata(manifest: ExportManifest) -> dict[str, Any]:
    data_files = [{"split": split, "path": f"data/{split}-*"} for split in manifest.splits]
    features = [{"name": name, **feature_in_card(each)} for name, each in manifest.sources.items()]
    return {
        "pretty_name": manifest.about.name,
        **_licence(manifest.about.license),
        "configs": [{"config_name": "default", "data_files": data_files}],
        "dataset_info": {"features": features},
        KEY: manifest.model_dump(exclude_defaults=True),
    }


def _licence(name: str | None) -> dict[str, str]:
    if not name:
        return {}
    identifier = "-".join(name.lower().split())
    return {"license": identifier if _HUB_LICENCES.fullmatch(identifier) else "other"}


def _page(manifest: ExportManifest, recipe: Mapping[str, Any]) -> Iterator[str]:
    about = manifest.about
    yield f"# {_text(about.name)}"
    yield from map(_text, filter(str.strip, (about.description or "").split("\n\n")))
    for title, value in (("Homepage", about.homepage), ("Licence", about.license)):
        if value:
            yield f"{title}: {_text(value)}"
    yield "## Splits"
    yield _table(
        ["split", "original name", "rows", "sources"],
        [
            [split, exported.name, f"{exported.rows:,}", ", ".join(exported.sources)]
            for split, exported in manifest.splits.items()
        ],
    )
    yield "## Sources"
    yield "Each is a column. It is null in a split that lacks it."
    yield _table(
        ["source", "type", "shape", "axes"],
        [
            [name, each.dtype, shape_text(tuple(each.shape)), ", ".join((each.axes or ())[1:])]
            for name, each in manifest.sources.items()
        ],
    )
    for name, source in manifest.sources.items():
        yield from _remarks(name, source)
    if about.citation:
        yield from ("## Citation", _code(about.citation, "text"))
    yield "## Provenance"
    yield (
        f"Exported by dataprep from a dataset with the content digest `{manifest.digest}`. "
        "`dataprep init` on this folder or repository drafts a recipe that builds it again."
    )
    if recipe:
        described = {key: recipe[key] for key in About.model_fields if key in recipe}
        shown = each_text(dict(recipe), host_and_name) | described
        yield from ("The dataset was made by this recipe:", _code(_yaml(shown), "yaml"))


def _remarks(name: str, source: ExportedSource) -> Iterator[str]:
    lists = {"classes": source.classes, "columns": source.columns if source.shape else None}
    for kind, names in lists.items():
        if names:
            shown = _text(listing(names, _MOST_NAMES_SHOWN))
            yield f"The {kind} of {_text(name)}, in order: {shown}."
    if source.encoded:
        yield f"Each example of {_text(name)} is a {source.encoded.upper()} file."
    if source.rate:
        yield f"The sound in {_text(name)} has {source.rate:,} samples a second."
    if source.written_as == "parts":
        parts = "real and imaginary parts" if written_form(source)[0].kind == "f" else "bytes"
        yield f"Parquet lacks the type of {_text(name)}, so each value is a list of its {parts}."


def _table(heading: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *([*map(_text, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(value: str) -> str:
    """On one line, with nothing that Markdown would take for markup."""
    line = printable(" ".join(value.split()))
    return re.sub(r"[\\`*\[\]<>|#&~$]|^[-+=]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def _code(text: str, language: str) -> str:
    text = "\n".join(map(printable, text.expandtabs(4).splitlines()))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """In double quotes, a line break is an escape, and so cannot end the card's metadata.
        Other readers of YAML would also take `1e3` for a number."""
        style = '"' if not text.isprintable() or re.match(r"[-+.\d]", text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _yaml(value: Mapping[str, Any]) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31)

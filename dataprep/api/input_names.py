"""Leaves the names of a build's input files in the cache, where its origins look for them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dataprep.download.secrets import hide, link_secrets
from dataprep.inputs.locate import Located
from dataprep.inputs.stamps import digest_of
from dataprep.origins.names import PatternFiles, remember_names
from dataprep.output.provenance import Provenance


def cache_names(
    located: Mapping[str, Located],
    provenance: Provenance,
    cache: Path,
    unpacked: Mapping[str, Sequence[str]] | None = None,
) -> list[PatternFiles]:
    """`unpacked` has the names with archives opened. Without it, archives are passed over."""
    names = unpacked or {
        pattern: [file.name for file in each.files]
        for pattern, each in located.items()
        if not any(file.inside for file in each.files)
    }
    patterns = []
    for pattern, files in names.items():
        stored_name = located[pattern].name
        key = digest_of([stored_name, provenance.file_hashes[pattern]])
        patterns.append(PatternFiles(stored_name, key, files))
        secrets = link_secrets(pattern)  # The report page shows these names.
        remember_names(PatternFiles(stored_name, key, [hide(n, secrets) for n in files]), cache)
    return patterns

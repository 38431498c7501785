"""Tables of labels that pair with tables of features by row, as `y_train.csv` and `X_train.csv`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dataprep.draft.columns import ColumnProfile, profile
from dataprep.draft.label import ask_for_label, chosen_label, possible_labels
from dataprep.draft.names import is_submission, roles
from dataprep.draft.paths import bare_from
from dataprep.draft.survey import Survey
from dataprep.draft.text import bare_format
from dataprep.errors import DataprepError
from dataprep.formats import Input
from dataprep.table import Workspace


@dataclass(frozen=True)
class LabelFiles:
    files: dict[str, Input]
    """By split. A held-out one may have none."""
    format: dict[str, Any]
    columns: list[ColumnProfile]
    """Those that the features lack, in positions that follow theirs."""

    @property
    def reading(self) -> dict[str, Any]:
        paths = bare_from({split: file.name for split, file in self.files.items()})
        return {"from": paths, "format": bare_format(self.format)}

    def removed_from(self, survey: Survey) -> Survey:
        splits = survey.splits.items()
        return replace(
            survey, splits={s: [f for f in fs if f != self.files.get(s)] for s, fs in splits}
        )

    def labels(self, survey: Survey) -> list[ColumnProfile]:
        if survey.target:
            return [chosen_label(self.columns, survey.target)]
        assumed = self.columns[0].select if len(self.columns) == 1 else None
        return ask_for_label(self.columns, survey.choices, assumed)


def label_files(survey: Survey, work: Workspace) -> LabelFiles | None:
    """None unless the rows are equally many, and agree in any columns that both tables have."""
    found: dict[str, LabelFiles] = {}
    for split, files in survey.splits.items():
        labels = [file for file in files if roles(file) == {"targets"}]
        others = [file for file in files if file not in labels and not is_submission(file)]
        if labels and len(labels) == len(others) == 1:
            with suppress(DataprepError):
                if paired := _paired(split, labels[0], others[0], survey.format, work):
                    found[split] = paired
    if (first := found.get(next(iter(survey.splits)))) is None:
        return None
    return replace(first, files={split: each.files[split] for split, each in found.items()})


def _paired(
    split: str, labels: Input, features: Input, format: str, work: Workspace
) -> LabelFiles | None:
    options, theirs = profile(format, [labels], work)
    ours = profile(format, [features], work)[1]
    # Samples are spread over all the rows.
    samples = {column.name: column.sample for column in ours if column.name}
    agree = all(samples.get(column.name, column.sample) == column.sample for column in theirs)
    own = [column for column in possible_labels(theirs) if column.name not in samples]
    if ours[0].rows != theirs[0].rows or not agree or not own:
        return None
    own = [replace(column, position=len(ours) + column.position) for column in own]
    return LabelFiles({split: labels}, {"name": format, **options}, own)

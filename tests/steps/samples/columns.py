from tests.steps.samples import Sample
from tests.steps.samples.core import TABLE

SAMPLES = {
    "clip": Sample({"range": [4, 6], "columns": [0, 2]}, TABLE),
    "multi_hot": Sample("|", ["b|a", "c", "a|c", "b"] * 2),
    "vocabulary": Sample({"min_count": 2}, [*"abacbdxa"]),
}

"""Every job by name, in the order of the tables."""

from benchmarks.jobs import (
    arranging,
    arrays,
    checking,
    cluster,
    downloads,
    duplicates,
    epochs,
    exporting,
    fashion,
    filters,
    geometry,
    images,
    rebuilds,
    saving,
    series,
    sound,
    tables,
    text,
    volumes,
)
from benchmarks.targets import Job

JOBS = {
    name.replace("_", "-"): job
    for module in (
        arrays,
        images,
        geometry,
        volumes,
        sound,
        tables,
        series,
        text,
        filters,
        rebuilds,
        cluster,
        arranging,
        saving,
        exporting,
        downloads,
        epochs,
        checking,
        duplicates,
        fashion,
    )
    for name, job in vars(module).items()
    if isinstance(job, Job)
}

"""What other installed packages add to dataprep."""


def plugins(group: str) -> dict[str, str]:
    """The entry points of a group, as `{name: "module:object"}`. Nothing is imported."""
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=group)}

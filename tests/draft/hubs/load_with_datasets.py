"""Run as a script: pickles what `datasets.load_dataset` gives for each `REPOSITORY:CONFIG`."""

import pickle
import sys


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise SystemExit(f"datasets asked for {arguments[0]}")


def rows_and_classes(address):
    import datasets
    import numpy as np

    datasets.config.USE_PARQUET_EXPORT = False  # The dataset viewer has a host of its own.
    name, _, config = address.partition(":")
    rows, classes = {}, {}
    for split, table in datasets.load_dataset(name, config or None).items():
        table = table.flatten()
        table = table.remove_columns([c for c in table.features if c in ("__key__", "__url__")])
        rows[split] = {}
        for column, feature in table.features.items():
            values = list(table[column])
            if isinstance(feature, datasets.Image):
                values = [np.atleast_3d(np.asarray(image)).tolist() for image in values]
            if names := getattr(getattr(feature, "feature", feature), "names", None):
                classes[column] = names
            rows[split][column.replace(".", "_")] = values
    return rows, classes


if __name__ == "__main__":
    sys.addaudithook(refuse_other_hosts)
    with open(sys.argv[1], "wb") as file:
        pickle.dump({address: rows_and_classes(address) for address in sys.argv[2:]}, file)

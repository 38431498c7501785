def doubled(row):
    return row * 2


def with_initial(example):
    return {**example, "initial": ord(example["sex"][0])}

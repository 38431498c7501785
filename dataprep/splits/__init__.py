"""Which rows go to which split: pure functions of sizes, labels and seed."""

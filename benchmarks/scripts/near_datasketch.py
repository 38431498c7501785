"""near_datasketch.py FILE: the rows of a Parquet file that nearly repeat an earlier text."""

import json
import re
import sys
from itertools import pairwise

import pyarrow.parquet
from datasketch import MinHash, MinHashLSH


def word_pairs(text):
    return [f"{a} {b}".encode() for a, b in pairwise(re.findall(r"\w+", text.casefold()))]


texts = pyarrow.parquet.read_table(sys.argv[1])["text"].to_pylist()
search, kept, dropped = MinHashLSH(threshold=0.5, num_perm=128), {}, []
for row, own in enumerate(MinHash.generator(map(word_pairs, texts), num_perm=128)):
    if any(own.jaccard(kept[other]) >= 0.5 for other in search.query(own)):
        dropped.append(row)
    else:
        search.insert(row, own, check_duplication=False)
        kept[row] = own
print(json.dumps(dropped))

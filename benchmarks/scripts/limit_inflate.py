"""limit_inflate.py GZ: inflate, and keep nothing."""

import sys

from isal import igzip

with igzip.open(sys.argv[1]) as file:
    while file.read(2**20):
        pass

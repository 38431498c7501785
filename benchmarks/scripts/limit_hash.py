"""limit_hash.py FILE"""

import hashlib
import sys

with open(sys.argv[1], "rb") as file:
    hashlib.file_digest(file, "sha256")

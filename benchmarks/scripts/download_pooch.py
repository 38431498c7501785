"""download_pooch.py URL SHA256"""

import sys

import pooch

url, digest = sys.argv[1:]
pooch.retrieve(url, f"sha256:{digest}", fname=url.rpartition("/")[2], path=".")

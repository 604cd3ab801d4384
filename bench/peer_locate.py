"""A minimal `locate` in Python: loads MiniLM and a prebuilt index, and ranks the blocks.

usage: peer_locate.py MODEL BLOCKS.jsonl VECTORS.npy REQUEST
"""

import sys
from pathlib import Path

import numpy
from sentence_transformers import SentenceTransformer

model, blocks_path, vectors_path, request = sys.argv[1:]
lines = Path(blocks_path).read_text().splitlines()
scores = numpy.load(vectors_path) @ SentenceTransformer(model, local_files_only=True).encode(
    request
)
for index in numpy.argsort(-scores)[:10]:
    print(scores[index], lines[index])

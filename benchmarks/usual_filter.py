"""The usual script: `usual_filter.py MODEL IN OUT` adds each document's perplexity, as cc_net does."""

import json
import sys
from pathlib import Path

import kenlm

model = kenlm.Model(sys.argv[1])
with Path(sys.argv[2]).open(encoding="utf-8") as source, Path(sys.argv[3]).open("w", encoding="utf-8") as out:
    for record in source:
        document = json.loads(record)
        log10 = tokens = 0
        for line in document["text"].split("\n"):
            log10 += model.score(line)
            tokens += len(line.split()) + 1
        document["perplexity"] = 10 ** (-log10 / tokens)
        out.write(json.dumps(document) + "\n")

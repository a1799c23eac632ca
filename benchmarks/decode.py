"""Prints pyctcdecode's seconds with gramwalk and with KenLM, given a model and a text to make noisy logits of."""

import sys
from functools import partial
from pathlib import Path

import kenlm as real
import numpy as np
import pyctcdecode
from measuring import medians, timed

from gramwalk import kenlm

LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]


def noisy_logits(sentence: str, generator: np.random.Generator) -> np.ndarray:
    frames = [index for letter in sentence for index in (LABELS.index(letter), 0)]
    logits = generator.normal(0, 1.3, (len(frames), len(LABELS)))
    logits[np.arange(len(frames)), frames] += 6.5
    return logits


def main(path: str, text: str) -> None:
    lines = Path(text).read_text(encoding="utf-8").split("\n")[:2000]
    sentences = [[word for word in line.split() if set(word) <= set(LABELS)] for line in lines]
    generator = np.random.default_rng(0)
    batch = [noisy_logits(" ".join(words[:12]), generator) for words in sentences if len(words) >= 12][:20]
    unigrams = sorted({word for words in sentences for word in words})

    def decode(module, model) -> None:
        pyctcdecode.language_model.kenlm = module
        decoder = pyctcdecode.BeamSearchDecoderCTC(
            pyctcdecode.Alphabet.build_alphabet(LABELS), pyctcdecode.LanguageModel(model, unigrams)
        )
        for logits in batch:
            decoder.decode(logits)
        decoder.cleanup()  # or its class keeps every round's language model

    print(*medians(15, *(timed(partial(decode, module, module.Model(path))) for module in (kenlm, real))))


if __name__ == "__main__":
    main(*sys.argv[1:])

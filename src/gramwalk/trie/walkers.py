"""Walkers, each writing a sentence. They step together, so that one's wait for memory is another's time to work.

Every sentence has a random stream of its own, so its words do not depend on how many walkers there are.
"""

from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.jit import as_int, inlined, kernel
from gramwalk.text.vocabulary import BOS, EOS, NO_WORD
from gramwalk.trie.chance import random_bits
from gramwalk.trie.layout import Trie
from gramwalk.trie.states import advance, prefetch_advance
from gramwalk.trie.urns import Urns, draw, prefetch_bucket, prefetch_draw

CUT = BOS  # stands where a sentence was cut off at its limit
STUCK = NO_WORD - 1  # the caller must choose this walker's word
IDLE = -1

# A walker is a row of int64: its sentence's number or IDLE, the words in it, the next word, its random state, and
# then its state in the model.
SENTENCE, LENGTH, CHOICE, RANDOM, STATE = range(5)


class Team(NamedTuple):
    walkers: Array  # int64[walkers, STATE + order + 1]
    begun: Array  # int64[1]: sentences so far
    seeds: Array  # int64[1]: the random state that gives each sentence its own


class Rules(NamedTuple):
    sentences: int
    opening: Array  # the state in which each begins
    min_words: int  # 0 or 1
    max_words: int


class Draws(NamedTuple):
    sentences: Array  # uint16: each word's sentence
    words: Array  # int64
    log10s: Array  # float64, under the model's own distribution
    orders: Array  # int64: the n-gram that matched


def idle_team(size: int, order: int, seeds: Array) -> Team:
    return Team(np.full((size, STATE + order + 1), IDLE, np.int64), np.zeros(1, np.int64), seeds)


def room_for(size: int) -> Draws:
    return Draws(np.empty(size, np.uint16), np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64))


@kernel
def begin_sentence(team: Team, walker: Array, rules: Rules) -> None:
    """Give a walker the next sentence, or leave it idle if there is none."""
    walker[SENTENCE] = team.begun[0] if team.begun[0] < rules.sentences else IDLE
    walker[LENGTH], walker[CHOICE] = 0, NO_WORD
    if walker[SENTENCE] != IDLE:
        team.begun[0] += 1
        walker[RANDOM] = random_bits(team.seeds)
        for order in range(len(rules.opening)):
            walker[STATE + order] = rules.opening[order]


@inlined
def _choose(trie: Trie, urns: Urns, walker: Array, rules: Rules, temperature: float, tries: int) -> int:
    for _ in range(tries):
        word = draw(trie, walker[STATE:], temperature, urns, walker[RANDOM:])
        if word != NO_WORD and (word != EOS or walker[LENGTH] >= rules.min_words):
            return word
    return STUCK


@kernel
def walk(trie: Trie, urns: Urns, team: Team, rules: Rules, temperature: float, tries: int, draws: Draws) -> int:
    """Step until the draws are nearly full, all walkers are idle, or one is stuck. Gives how many were drawn."""
    walkers, size = team.walkers, 0
    going = True
    while going and size + 2 * len(walkers) <= len(draws.words):
        for index in range(len(walkers) if tries else 0):
            prefetch_draw(trie, walkers[index, STATE:], urns, walkers[index, RANDOM:])
        for index in range(len(walkers)):
            walker = walkers[index]
            if walker[SENTENCE] != IDLE and walker[CHOICE] == NO_WORD:
                walker[CHOICE] = _choose(trie, urns, walker, rules, temperature, tries)
                if walker[CHOICE] != STUCK:
                    prefetch_advance(trie, walker[STATE:], walker[CHOICE])

        size_before = size
        for index in range(len(walkers)):
            walker = walkers[index]
            word = as_int(walker[CHOICE])
            going &= word != STUCK
            if walker[SENTENCE] == IDLE or word == STUCK:
                continue
            draws.sentences[size], draws.words[size] = walker[SENTENCE], word
            draws.log10s[size], draws.orders[size] = advance(trie.cells, trie.directory, walker[STATE:], word)
            size += 1
            walker[LENGTH] += 1
            walker[CHOICE] = NO_WORD
            if word != EOS and walker[LENGTH] == rules.max_words:
                draws.sentences[size], draws.words[size], draws.log10s[size] = walker[SENTENCE], CUT, 0.0
                size += 1
            if word == EOS or walker[LENGTH] == rules.max_words:
                begin_sentence(team, walker, rules)
            prefetch_bucket(walker[STATE:], urns)
        going &= size > size_before
    return size

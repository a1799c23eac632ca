"""Drawing sentences: walkers draw from urns where they can, and are given words from a shortlist where they cannot."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramwalk.arrays import Array
from gramwalk.errors import GramwalkError
from gramwalk.text.vocabulary import BOS, EOS, NO_WORD, UNK
from gramwalk.trie.chance import uniform
from gramwalk.trie.layout import Trie
from gramwalk.trie.nucleus import Nucleus
from gramwalk.trie.ranking import best_words, next_log10s, temper
from gramwalk.trie.tracing import state_after
from gramwalk.trie.urns import Urns
from gramwalk.trie.walkers import (
    CHOICE,
    IDLE,
    LENGTH,
    RANDOM,
    SENTENCE,
    STATE,
    STUCK,
    Draws,
    Rules,
    Team,
    begin_sentence,
    idle_team,
    room_for,
    walk,
)

UNLIMITED = 1 << 62
WALKERS = 16
SENTENCES = 2048  # drawn together
WORDS = 8192  # drawn in one call
MAX_TRIES = 32  # at one word, before the shortlist takes over
NEARLY = 1 - 1e-9  # of top-p, so that rounding never decides whether five words of a tenth reach a half
MAX_SHORTLISTED = 1 << 22  # words kept in all shortlists together


class Shape(NamedTuple):
    """How the model's distribution is reshaped for drawing."""

    temperature: float
    top_k: int | None
    top_p: float | None


class Sampler:
    def __init__(self, trie: Trie, ranking: Callable[[], Array], urns: Urns, opening: Array, seed: int) -> None:
        self._trie, self._ranking, self._urns, self._opening = trie, ranking, urns, opening
        self._seeds = np.array([seed], np.uint64).view(np.int64)
        self._endless = Rules(UNLIMITED, state_after(np.array([BOS], np.uint32), trie), 0, UNLIMITED)
        self._stepper: Team | None = None
        self._shortlists: dict[tuple[bytes, Shape, bool], tuple[Array, Array]] = {}
        self._shortlisted = 0

    def step(self, shape: Shape, forced: int = NO_WORD) -> Draws:
        """Draw one word of an endless text, or take the forced one. Only its first sentence has the opening state."""
        self._stepper = self._stepper or self._team(1, self._endless._replace(opening=self._opening))
        self._stepper.walkers[0, CHOICE] = forced
        return next(self._drive(self._stepper, self._endless, shape, 2))

    def chances(self, shape: Shape) -> Array:
        """Each word's chance of being drawn at the next `step`."""
        state = self._stepper.walkers[0, STATE:] if self._stepper else self._opening
        words, weights = self._candidates(state, shape, may_end=True)
        return np.bincount(words, weights / weights.sum(), self._trie.slots[0])

    def sentences(self, count: int, shape: Shape, min_words: int, max_words: int) -> Iterator[Draws]:
        """Draw whole sentences from the opening state, each ending in EOS or CUT."""
        for done in range(0, count, SENTENCES):
            rules = Rules(min(SENTENCES, count - done), self._opening, min_words, max_words)
            parts = self._drive(self._team(min(WALKERS, rules.sentences), rules), rules, shape, WORDS)
            draws = Draws(*map(np.concatenate, zip(*parts, strict=True)))
            in_order = draws.sentences.argsort(kind="stable")
            yield Draws(*(column[in_order] for column in draws))

    def _team(self, size: int, rules: Rules) -> Team:
        team = idle_team(size, self._trie.order, self._seeds)
        for walker in team.walkers:
            begin_sentence(team, walker, rules)
        return team

    def _drive(self, team: Team, rules: Rules, shape: Shape, room: int) -> Iterator[Draws]:
        """Keep a team walking until it is idle."""
        has_urns = shape.temperature > 0 and shape.top_k is None and not self._trie.is_hashed
        tries = MAX_TRIES if has_urns and shape.top_p is None else 0
        draws = room_for(room)
        while any(sentence != IDLE for sentence in team.walkers[:, SENTENCE].tolist()):
            if size := walk(self._trie, self._urns, team, rules, shape.temperature, tries, draws):
                yield Draws(*(column[:size].copy() for column in draws))
            for walker in team.walkers:
                if walker[CHOICE] == STUCK:
                    walker[CHOICE] = self._choose(walker, shape, bool(walker[LENGTH] >= rules.min_words), has_urns)

    def _choose(self, walker: Array, shape: Shape, may_end: bool, has_urns: bool) -> int:
        state, random = walker[STATE:], walker[RANDOM:]
        if has_urns and may_end and shape.top_p is not None:
            word = self._nucleus.draw(state, shape.temperature, shape.top_p * NEARLY, random, MAX_TRIES)
            if word != NO_WORD:
                return word
        words, sums = self._shortlist(state, shape, may_end)
        return int(words[min(sums.searchsorted(uniform(random) * sums[-1], "right"), len(words) - 1)])

    @cached_property
    def _nucleus(self) -> Nucleus:
        return Nucleus(self._trie, self._urns)

    def _shortlist(self, state: Array, shape: Shape, may_end: bool) -> tuple[Array, Array]:
        """The candidates with the running sum of their weights, kept for the next visit."""
        key = (state.tobytes(), shape, may_end)
        if key not in self._shortlists:
            if self._shortlisted > MAX_SHORTLISTED:
                self._shortlists, self._shortlisted = {}, 0
            words, weights = self._candidates(state, shape, may_end)
            self._shortlists[key] = words, weights.cumsum()
            self._shortlisted += len(words) + 64  # and about so much for the entry itself
        return self._shortlists[key]

    def _candidates(self, state: Array, shape: Shape, may_end: bool) -> tuple[Array, Array]:
        """The words that may be drawn in a state, and their weights."""
        top_k = 1 if shape.temperature == 0 else shape.top_k
        if top_k is None:
            words, log10s = np.arange(self._trie.slots[0]), next_log10s(state, self._trie)
        else:
            words, log10s = best_words(state, self._trie, self._ranking, top_k + 2)
        allowed = np.flatnonzero((words != UNK) & (words != BOS) & (may_end | (words != EOS)))[:top_k]
        if not len(allowed):
            raise GramwalkError("The model gives no word a probability here: its file is damaged.")
        words, weights = words[allowed], temper(log10s[allowed], shape.temperature)
        kept = slice(None) if shape.top_p is None else _fewest_best(weights, shape.top_p * NEARLY)
        return words[kept], weights[kept]


def _fewest_best(probabilities: Array, mass: float) -> Array:
    """The indices of the fewest best words whose probabilities reach `mass`. Ties go to the first."""
    falling = np.sort(probabilities)[::-1]
    count = min(int(falling.cumsum().searchsorted(mass)) + 1, len(falling))
    better = np.flatnonzero(~(probabilities <= falling[count - 1]))
    return np.concatenate([better, np.flatnonzero(probabilities == falling[count - 1])])[:count]

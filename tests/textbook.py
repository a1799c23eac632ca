"""The smoothers as the textbooks give them: slow, recursive, in exact fractions, and sharing no code with gramwalk."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache


class Textbook:
    def __init__(self, lines, order, smoothing="kneser-ney", k=0.1, prune=(0,)):
        self.order, self.smoothing, self.k = order, smoothing, Fraction(k)
        self.thresholds = [None, *prune, *[prune[-1]] * order]
        self.raw = Counter()
        for line in lines:
            tokens = ("<s>", *line.split(), "</s>")
            for n in range(1, order + 1):
                self.raw.update(tokens[i : i + n] for i in range(len(tokens) - n + 1))
        del self.raw[("<s>",)]
        self.words = {"<unk>", "</s>"} | {gram[0] for gram in self.raw if len(gram) == 1 and self.is_kept(gram)}

        left_extensions = Counter(gram[1:] for gram in self.raw)
        self.after = defaultdict(dict)
        self.counts_of_counts = defaultdict(Counter)
        for gram, count in self.raw.items():
            if smoothing == "kneser-ney" and len(gram) < order and gram[0] != "<s>":
                count = left_extensions[gram]
            self.after[gram[:-1]][gram[-1]] = count
            self.counts_of_counts[len(gram)][count] += 1
        self.p, self.discount = cache(self.p), cache(self.discount)

    def is_kept(self, gram):
        return self.raw[gram] > self.thresholds[len(gram)] or gram in (("<unk>",), ("</s>",))

    def good_turing(self, n):
        """Katz's ratios for the counts 1 to 5, or None if they are not valid."""
        t = self.counts_of_counts[n]
        try:
            cut = Fraction(6 * t[6], t[1])
            ratios = {r: (Fraction((r + 1) * t[r + 1], t[r]) / r - cut) / (1 - cut) for r in range(1, 6)}
        except ZeroDivisionError:
            return None
        return ratios if cut < 1 and all(0 < ratio <= 1 for ratio in ratios.values()) else None

    def discount(self, n, count):
        t = self.counts_of_counts[n]
        y = Fraction(t[1], t[1] + 2 * t[2]) if t[1] and t[2] else None
        if self.smoothing == "kneser-ney":
            found = [c - (c + 1) * y * t[c + 1] / t[c] for c in (1, 2, 3)] if y and t[3] else [0]
            return (found if min(found) > 0 else [Fraction(1, 2), 1, Fraction(3, 2)])[min(count, 3) - 1]
        if self.smoothing == "katz" and (ratios := self.good_turing(n)):
            return count * (1 - ratios.get(count, 1))
        return y or Fraction(1, 2)

    def p(self, word, context):
        uniform = Fraction(1, len(self.words))
        seen = self.after.get(context, {})
        kept = {w: count for w, count in seen.items() if self.is_kept((*context, w))}
        total = sum(seen.values())

        def lower(w):
            return self.p(w, context[1:]) if context else uniform

        if self.smoothing == "add-k":
            if len(context) < self.order - 1 and context[:1] != ("<s>",):
                return uniform
            pruned = total - sum(kept.values())
            return (kept.get(word, 0) + pruned * uniform + self.k) / (total + self.k * len(self.words))
        if not seen:
            return lower(word)
        if self.smoothing == "witten-bell":
            own = {w: Fraction(count, total + len(seen)) for w, count in kept.items()}
        else:
            own = {w: Fraction(count - self.discount(len(context) + 1, count)) / total for w, count in kept.items()}
        if self.smoothing != "katz":
            return own.get(word, 0) + (1 - sum(own.values())) * lower(word)

        if len(kept) == len(self.words):
            return Fraction(kept[word], sum(kept.values()))
        if sum(own.values()) == 1:
            own = {w: Fraction(count, total + 1) for w, count in kept.items()}
        return own[word] if word in own else (1 - sum(own.values())) * lower(word) / (1 - sum(map(lower, own)))

    def probability(self, word, history):
        known = [token if token in self.words or token == "<s>" else "<unk>" for token in (*history, word)]
        return self.p(known[-1], tuple(known[-self.order : -1]))

    def score(self, line, bos=True, eos=True):
        tokens = ["<s>"] * bos + line.split() + ["</s>"] * eos
        return sum(math.log10(self.probability(tokens[i], tokens[:i])) for i in range(bos, len(tokens)))

"""Small random translation systems, as text files and as slow, obvious decoders."""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pytest

UNPRUNED = {"pop_limit": 100_000, "table_limit": 0}
SOURCE, TARGET = "abcd", ["u", "v", "w", "x", "é"]


def check_lists(translator, line, naive):
    every = translator.nbest(line, len(naive) + 5, distinct=False)
    assert [x.score for x in every] == pytest.approx([score for score, _ in naive], abs=1e-4)
    assert sorted(x.text for x in every) == sorted(text for _, text in naive)
    best_of_text = {text: score for score, text in reversed(naive)}
    distinct = translator.nbest(line, len(naive) + 5)
    assert len(distinct) == len(best_of_text)
    assert {x.text: x.score for x in distinct} == pytest.approx(best_of_text, abs=1e-4)
    assert translator.translate(line).score == pytest.approx(naive[0][0], abs=1e-4)
    for each in distinct:
        total = sum(translator.weights[name] * value for name, value in each.features.items())
        assert total == pytest.approx(each.score, abs=1e-9)


class NaiveLm:
    """Random n-grams, with gaps as pruning leaves them and with positive back-offs."""

    def __init__(self, random, order):
        self.order, self.entries = order, {}
        words = TARGET[:-1]
        for word in ["<unk>", "<s>", "</s>", "a", *words]:
            self._add(random, (word,))
        for length in range(2, order + 1):
            for _ in range(25):
                middle = random.choice(words, length - 2).tolist()
                first, last = (str(random.choice([*words, end])) for end in ("<s>", "</s>"))
                self._add(random, (first, *middle, last))

    def _add(self, random, gram):
        has_backoff = len(gram) < self.order and random.random() < 0.7
        self.entries[gram] = (
            round(-2 * random.random(), 3),
            has_backoff * round(0.3 - random.random(), 3),
        )

    def write(self, path):
        by_order = [[x for x in self.entries if len(x) == n] for n in range(1, self.order + 1)]
        lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(by_order, 1))]
        for n, grams in enumerate(by_order, 1):
            lines += ["", f"\\{n}-grams:"]
            for gram in grams:
                score, backoff = self.entries[gram]
                lines.append(f"{score}\t{' '.join(gram)}" + (f"\t{backoff}" if backoff else ""))
        Path(path).write_text("\n".join([*lines, "", "\\end\\", ""]), "utf-8")

    def unseen(self, words):
        return sum((word,) not in self.entries for word in words)

    def log10(self, words):
        known = ["<s>", *(x if (x,) in self.entries else "<unk>" for x in words), "</s>"]
        ends = range(2, len(known) + 1)
        return sum(self._score(tuple(known[max(end - self.order, 0) : end])) for end in ends)

    def _score(self, gram):
        if gram in self.entries:
            return self.entries[gram][0]
        return self.entries.get(gram[:-1], (0, 0))[1] + self._score(gram[1:])


class PhraseSystem:
    def __init__(self, seed, orders=(3, 2)):
        random = np.random.default_rng(seed)
        self.lms = [NaiveLm(random, order) for order in orders]
        self.table = {}
        for length in (1, 2, 3):
            for source in product(SOURCE[: 3 + (length > 1)], repeat=length):
                for _ in range(2 if length == 1 else random.random() < 0.5 / length):
                    target = tuple(random.choice(TARGET, random.integers(1, 4)).tolist())
                    scores = random.uniform(0.05, 1, 8).round(4)
                    reordering = scores[2:] if random.random() < 0.8 else None
                    self.table.setdefault(source, {})[target] = scores[:2], reordering
        labels = ["WordPenalty0", "PhrasePenalty0", "Distortion0", "TM[0]", "TM[1]"]
        labels += [f"RO[{at}]" for at in range(6)]
        labels += [f"LM{at}[{part}]" for at in range(len(orders)) for part in (0, 1)]
        self.weights = dict(zip(labels, random.uniform(-0.3, 1, len(labels)).round(3).tolist()))
        self.weights["UnknownWordPenalty0"] = 0.02

    def write(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        phrases, orientations = [], []
        for source, options in self.table.items():
            for target, (scores, reordering) in options.items():
                pair = f"{' '.join(source)} ||| {' '.join(target)} ||| "
                phrases.append(f"{pair}{' '.join(map(str, scores))} ||| 0-{len(target) - 1}\n")
                if reordering is not None:
                    orientations.append(f"{pair}{' '.join(map(str, reordering))}\n")
        (folder / "phrases").write_text("".join(phrases), "utf-8")
        (folder / "reordering").write_text("".join(reversed(orientations)), "utf-8")
        features = ["UnknownWordPenalty", "WordPenalty", "PhrasePenalty", "Distortion"]
        features.append("PhraseDictionaryMemory name=TM num-features=2 path=phrases")
        features.append(
            "LexicalReordering name=RO type=wbe-msd-bidirectional-fe-allff path=reordering"
        )
        for at, lm in enumerate(self.lms):
            lm.write(folder / f"lm{at}")
            features.append(f"KENLM name=LM{at} path=lm{at} oov-feature=1")
        weights = {}
        for name, value in self.weights.items():
            weights.setdefault(name.split("[")[0], []).append(str(value))
        lines = ["[distortion-limit]", "6", "[feature]", *features, "[weight]"]
        lines += [f"{label}= {' '.join(values)}" for label, values in weights.items()]
        (folder / "moses.ini").write_text("\n".join(lines) + "\n")
        return folder / "moses.ini"

    def derivations(self, words, limit, walls=(), drop=False):
        """Return the score and text of each, best first."""
        found = [
            (self._score(path), " ".join(word for _, _, target, _ in path for word in target))
            for path in self._paths(words, limit, walls, drop, frozenset(), 0)
        ]
        return sorted(found, reverse=True)

    def _paths(self, words, limit, walls, drop, covered, last):
        free = [at for at in range(len(words)) if at not in covered]
        if not free:
            yield []
        for start, end in product(free, range(1, len(words) + 1)):
            span = set(range(start, end))
            if not span or span & covered or abs(start - last) > limit:
                continue
            if start > free[0] and (end - free[0] > limit or {*range(free[0], end - 1)} & {*walls}):
                continue
            options = self.table.get(tuple(words[start:end]), {})
            if not options and len(span) == 1:
                options = {() if drop else (words[start],): None}
            for target, scores in options.items():
                for rest in self._paths(words, limit, walls, drop, covered | span, end):
                    yield [(start, end, target, scores), *rest]

    def _score(self, path):
        values, before = dict.fromkeys(self.weights, 0.0), (-1, 0, None)
        for start, end, target, scores in path:
            probabilities, reordering = scores or ([1, 1], None)
            orientation = 0 if start == before[1] else 1 if end == before[0] else 2
            for source, column in ((reordering, orientation), (before[2], 3 + orientation)):
                values[f"RO[{column}]"] += 0 if source is None else math.log(source[column])
            for at in (0, 1):
                values[f"TM[{at}]"] += math.log(probabilities[at])
            values["UnknownWordPenalty0"] -= 100 * (scores is None)
            values["WordPenalty0"] -= len(target)
            values["PhrasePenalty0"] += 1
            values["Distortion0"] -= abs(start - before[1])
            before = start, end, reordering
        output = [word for _, _, target, _ in path for word in target]
        for at, lm in enumerate(self.lms):
            values[f"LM{at}[0]"] = math.log(10) * lm.log10(output)
            values[f"LM{at}[1]"] = lm.unseen(output)
        return sum(self.weights[name] * value for name, value in values.items())


def sentences(seed, count, longest=5, words=SOURCE):
    random = np.random.default_rng(seed)
    return [
        " ".join(random.choice(list(words), random.integers(1, longest + 1))) for _ in range(count)
    ]


class HieroSystem:
    def __init__(self, seed, orders=(3, 2), span=4):
        random = np.random.default_rng(seed)
        self.lms, self.span, self.rules = [NaiveLm(random, order) for order in orders], span, {}
        for size in [1] * 5 + [2] * 9 + [3] * 14:
            source = tuple(random.choice([*SOURCE[:3], *["[X]"] * (size - 1)], size).tolist())
            if (gaps := source.count("[X]")) < 3:
                words = random.choice(TARGET, random.integers(not gaps, 3)).tolist()
                target = random.permutation([*words, *["[1]", "[2]"][:gaps]]).tolist()
                self.rules[source, tuple(target)] = random.normal(size=2).round(3)
        names = ["One", "Two", "Glue", "PassThrough", "WordPenalty"]
        names += [f"LM{at}{part}" for at in range(len(orders)) for part in ("", "_OOV")]
        self.weights = dict(zip(names, random.uniform(-0.5, 1, len(names)).round(3).tolist()))

    def write(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        rules = [
            f"[X] ||| {' '.join(source)} ||| {' '.join(target)} ||| Two={two} One={one}\n"
            for (source, target), (one, two) in self.rules.items()
        ]
        (folder / "grammar").write_text("".join(rules), "utf-8")
        (folder / "weights").write_text("".join(f"{x} {y}\n" for x, y in self.weights.items()))
        lines = [
            "formalism=scfg",
            "grammar=grammar",
            "weights=weights",
            "add_pass_through_rules=true",
        ]
        lines += [f"scfg_max_span_limit={self.span}", "feature_function=WordPenalty"]
        for at, lm in enumerate(self.lms):
            lm.write(folder / f"lm{at}")
            lines.append(f"feature_function=KLanguageModel -n LM{at} lm{at}")
        (folder / "cdec.ini").write_text("\n".join(lines) + "\n")
        return folder / "cdec.ini"

    def derivations(self, words):
        """Return the score and text of each, best first."""
        found = []
        for score, output in self._glued(tuple(words)):
            score -= self.weights["WordPenalty"] * len(output) / math.log(10)
            for at, lm in enumerate(self.lms):
                score += self.weights[f"LM{at}"] * lm.log10(output)
                score += self.weights[f"LM{at}_OOV"] * lm.unseen(output)
            found.append((score, " ".join(output)))
        return sorted(found, reverse=True)

    def _glued(self, words):
        yield from self._parses(words)
        for cut in range(1, len(words)):
            for left, right in product(self._glued(words[:cut]), self._parses(words[cut:])):
                yield left[0] + right[0] + self.weights["Glue"], left[1] + right[1]

    def _parses(self, words):
        if len(words) == 1:
            yield self.weights["PassThrough"], list(words)
        for (source, target), (one, two) in self.rules.items() if len(words) <= self.span else ():
            for gaps in _matches(source, words):
                for parts in product(*map(self._parses, gaps)):
                    filled = dict(zip(["[1]", "[2]"], (output for _, output in parts)))
                    score = self.weights["One"] * one + self.weights["Two"] * two
                    output = [word for symbol in target for word in filled.get(symbol, [symbol])]
                    yield score + sum(inside for inside, _ in parts), output


def _matches(source, words):
    """Yield the words in each gap."""
    if not source or not words:
        yield from [[]] * (source == words)
    elif source[0] == "[X]":
        for cut in range(1, len(words) - len(source) + 2):
            yield from ([words[:cut], *rest] for rest in _matches(source[1:], words[cut:]))
    elif source[0] == words[0]:
        yield from _matches(source[1:], words[1:])

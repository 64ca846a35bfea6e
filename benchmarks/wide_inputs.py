"""The inputs of `wide.py`, at either size. Each is written when it is first asked for."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

import moses_system
import numpy as np
import pandas as pd
from harness import HOPEFEAR, SCRATCH, Corpus, corpus_of, lists_of, opening, run, unpacked

import hopefear

WEIGHTS = {"translation": 1, "language": 0.1, "length": 1, "noise": 0}
SIZES = ("small", "large")
COUNTS = {
    "lines": (2000, 50_000),  # to score
    "quick": (2000, 250_000),  # to score with PER, whose peer is compiled
    "slow": (1000, 8000),  # to score with TER, or to compare
    "lists": (100, 1000),  # to tune
    "rows": (100, 50_000),  # lists to read
    "pairs": (2000, 47_533),
    "text": (2000, 120_000),  # lines for a language model
    "queries": (50, 2000),  # of 1,000 documents in each of three runs
    "words": (800, 8000),  # to learn pronunciations from
    "new words": (1000, 100_000),
    "messages": (200, 10_000),
}
UNIT = "<trans-unit><source>{}</source><target>{}</target></trans-unit>"
CANDIDATES = 100  # in each generated list


def write(name, lines):
    path = SCRATCH / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def lines_of(path):
    return path.read_bytes().decode().split("\n")[:-1]


@dataclass
class Inputs:
    data: Path
    size: str

    def count(self, kind):
        return COUNTS[kind][SIZES.index(self.size)]

    def write(self, name, lines):
        return write(f"{self.size}/{name}", lines)

    def outputs(self, kind="lines", pair="de-en"):
        """Two systems and their references. A word added to each line defeats any cache."""
        folder, paths = self.data / "wmt22" / pair, []
        systems = sorted(folder.glob("hyp.*"))
        for at, files in enumerate([systems, systems[::-1], list(folder.glob("ref.A.*"))]):
            texts = islice(cycle(x for y in files for x in lines_of(unpacked(y))), self.count(kind))
            numbered = (f"n{number // 1000} {text}" for number, text in enumerate(texts))
            paths.append(self.write(f"{kind}.{pair}.{at}", numbered))
        return paths

    @cached_property
    def lists(self):
        """The first sentences of the Tatoeba pool."""
        whole, count = lists_of(self.data, "tatoeba"), self.count("lists")
        nbest = [
            self.write(f"run{at}", (x for x in lines_of(path) if int(x.split()[0]) < count))
            for at, path in enumerate(whole.nbest)
        ]
        references = [self.write("run.ref", lines_of(whole.references[0])[:count])]
        return whole._replace(nbest=nbest, references=references)

    @cached_property
    def frame(self):
        """Generated lists, repeated under new ids."""
        count, made = self.count("rows"), hopefear.generate_lists(1000, CANDIDATES, seed=0)
        rows = np.arange(count * CANDIDATES)
        texts = [text for own in made.candidates for text in own]
        columns = {name: own.ravel() for name, own in made.features.items()}
        frame = pd.DataFrame({"text": texts, **columns}).iloc[rows % len(texts)]
        return frame.reset_index(drop=True).assign(id=rows // CANDIDATES)

    def candidates(self, layout):
        """Folders and logs, which have one score, hold a tenth as many."""
        frame, path = self.frame, self.write(f"candidates.{layout}", [])
        if layout in ("csv", "tsv"):
            frame.to_csv(path, sep="," if layout == "csv" else "\t", index=False)
        elif layout == "parquet":
            frame.to_parquet(path)
        elif layout == "jsonl":
            frame.to_json(path, orient="records", lines=True, double_precision=15)
        elif layout == "moses":
            line = (
                "{5} ||| {0} ||| translation= {1:g} language= {2:g} length= {3} noise= {4:g} ||| 0"
            )
            self.write(path.name, (line.format(*x) for x in frame.itertuples(index=False)))
        else:
            return self._scored(layout, frame[frame.id < len(frame) // CANDIDATES // 10])
        return path

    def _scored(self, layout, frame):
        rows = list(zip(frame.id, cycle(range(1, CANDIDATES + 1)), frame.text, frame.noise))
        if layout == "fairseq":
            return self.write("log", (f"H-{key}\t{x:g}\t{text}" for key, _, text, x in rows))
        if layout == "kaldi":
            self.write("kaldi/words_text", (f"u{key}-{at} {text}" for key, at, text, _ in rows))
            return self.write(
                "kaldi/score", (f"u{key}-{at} {x:g}" for key, at, _, x in rows)
            ).parent
        for rank in range(CANDIDATES):
            own, folder = rows[rank::CANDIDATES], f"espnet/{rank + 1}best_recog"
            self.write(f"{folder}/text", (f"u{key} {text}" for key, _, text, _ in own))
            path = self.write(f"{folder}/score", (f"u{key} tensor({x:g})" for key, *_, x in own))
        return path.parents[1]

    @cached_property
    def corpus(self):
        """Tatoeba. The small one has a tenth of the held-out sentences."""
        whole, held = corpus_of(self.data, "tatoeba"), self.count("lists")
        counts = self.count("pairs"), held, 2 * held
        return Corpus(
            *(
                [self.write(path.name, lines_of(path)[:count]) for path in part]
                for part, count in zip(whole, counts)
            )
        )

    def pairs(self, layout):
        pairs = list(zip(*map(lines_of, self.corpus.train)))
        if layout == "csv":
            path = self.write("pairs.csv", [])
            pd.DataFrame(pairs, columns=["zh", "en"]).to_csv(path, index=False)
            return path
        side = '<tuv xml:lang="{}"><seg>{{}}</seg></tuv>'.format
        start, line, spelt, end = {
            "jsonl": ("", '{{"zh": {}, "en": {}}}', quoted, ""),
            "po": ("", "msgid {}\nmsgstr {}\n", quoted, ""),
            "tmx": ("<tmx>", f"<tu>{side('zh')}{side('en')}</tu>", escape, "</tmx>"),
            "xliff": ("<xliff>", UNIT, escape, "</xliff>"),
        }[layout]
        lines = (line.format(*map(spelt, pair)) for pair in pairs)
        return self.write(f"pairs.{layout}", [start, *lines, end])

    @cached_property
    def text(self):
        """English from Kyoto."""
        whole = unpacked(self.data / "kyoto/train.en.xz")
        return opening(whole, f"{self.size}.text", self.count("text"))

    @cached_property
    def arpa(self):
        run([*HOPEFEAR, "lm", self.text, "-o", path := SCRATCH / f"{self.size}.arpa"])
        return path

    def runs(self):
        """Qrels, and three runs whose scores are noisy views of relevance."""
        random, shape = np.random.default_rng(0), (self.count("queries"), 1000)
        merit, paths = random.normal(size=shape), []
        judged = (f"q{query} 0 d{document} 1" for query, document in np.argwhere(merit > 2))
        for at, noise in enumerate([0.8, 1.5, 3.0]):
            scores = merit + noise * random.normal(size=shape)
            lines = (
                f"q{query} Q0 d{document} {rank} {own[document]:.5f} r{at}"
                for query, own in enumerate(scores)
                for rank, document in enumerate(np.argsort(-own), 1)
            )
            paths.append(self.write(f"{at}.run", lines))
        return self.write("qrels", judged), paths

    def systems(self):
        """WMT22's German-English outputs, and their references."""
        folder, count = self.data / "wmt22/de-en", 2 * self.count("lists")
        *outputs, references = (
            self.write(path.stem, lines_of(unpacked(path))[:count])
            for path in [*sorted(folder.glob("hyp.*")), folder / "ref.A.en.xz"]
        )
        return outputs, references

    def lexicon(self):
        """French pronunciations, and new words made of the halves of others."""
        entries = lines_of(unpacked(self.data / "g2p/fre.train.tsv.xz"))
        words = [entry.split("\t")[0] for entry in entries]
        halves = np.random.default_rng(0).choice(words, (self.count("new words"), 2))
        new = (x[: len(x) // 2] + y[len(y) // 2 :] for x, y in halves)
        stride = len(entries) // self.count("words")
        return self.write("lexicon.tsv", entries[::stride]), self.write("new words", new)

    def catalogue(self):
        """Untranslated messages. Numbers make them distinct, since repeats are translated once."""
        texts = islice(cycle(lines_of(self.corpus.test[0])), self.count("messages"))
        entries = (f'msgid {quoted(f"{text} {at}")}\nmsgstr ""\n' for at, text in enumerate(texts))
        return self.write("messages.po", entries)

    def trained(self, kind):
        """An untuned model with the features of Moses or cdec, and the folder of its export."""
        model, export = (SCRATCH / self.size / f"{kind}.{x}" for x in ("model", "export"))
        features = ["--features", "moses" if kind == "phrase" else "cdec", "--model", kind]
        options = [*features, "--method", "none", "--export", export]
        if not model.exists():
            run(self.corpus.training(model, *options))
        return model, export

    def binarising(self, moses):
        tables = ("phrase-table.gz", "reordering-table.gz", "lm0.arpa.gz")
        files = (self.trained("phrase")[1] / name for name in tables)
        return moses_system.binarising(moses, *files, f"{self.size}.binarised")


def quoted(text):
    return json.dumps(text, ensure_ascii=False)

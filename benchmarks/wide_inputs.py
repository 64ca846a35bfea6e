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

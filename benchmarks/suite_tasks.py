"""The real tasks of `suite.py`: each a tuning part and a test part, as `tune` would read them."""

import json
import re
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import espnet
import numpy as np
from harness import HOPEFEAR, POOLS, SCRATCH, corpus_of, lists_of, run, shell, unpacked

import hopefear
from hopefear.lists.features import Features
from hopefear.metrics.scores import Scorer

# Only the pool is wanted of these runs.
QUICK = {"method": "perceptron", "iterations": 1, "threads": 1}


class Part(NamedTuple):
    pool: hopefear.Pool
    start: np.ndarray  # weights
    baseline: np.ndarray  # each sentence's place in its list before tuning
    groups: np.ndarray
    is_ranked: bool = True  # False if the lists come in no useful order, so the start means nothing

    @classmethod
    def of(cls, nbest, references=None, groups=None, is_ranked=True, **options):
        tuning = hopefear.tune(nbest, references, **options, **QUICK)
        pool = tuning.pool
        numbers = np.arange(pool.sentences)
        if groups:
            numbers = np.unique(list(map(groups, tuning.problem.lists.ids)), return_inverse=True)[1]
        baseline = tuning.baseline - pool.starts[:-1]
        return cls(pool, tuning.start_weights, baseline, numbers, is_ranked)

    def take(self, sentences):
        groups = np.unique(self.groups[sentences], return_inverse=True)[1]
        pool, baseline = self.pool.take(sentences), self.baseline[sentences]
        return self._replace(pool=pool, baseline=baseline, groups=groups)

    def halves(self):
        """The odd items and the even ones."""
        return [self.take(np.arange(first, self.pool.sentences, 2)) for first in (0, 1)]

    def save(self, path):
        pool = self.pool
        columns = [pool.features.column(name, "") for name in pool.features.names]
        scorer = pool.scorer.kind, pool.scorer.sign, pool.scorer.unit
        arrays = pool.features.names, columns, pool.starts, pool.statistics, scorer
        np.savez(path, *arrays, *self[1:])

    @classmethod
    def load(cls, path):
        with np.load(path) as file:
            names, columns, starts, statistics, (kind, sign, unit), *rest = file.values()
        features = Features.of_columns(names.tolist(), columns)
        scorer = Scorer(int(kind), float(sign), float(unit))
        return cls(hopefear.Pool(features, starts, statistics, scorer), *rest)


def lines_of(path):
    return unpacked(path).read_bytes().decode().removesuffix("\n").split("\n")


def moses_pool(name, arguments):
    for part in ("dev", "test"):
        lists = lists_of(arguments.data, name, part)
        yield Part.of(lists.nbest, lists.references, init=lists.start, tokenize="none")


@cache
def ngram_model(path, order):
    """A model of English in the recogniser's manner: capitals and no punctuation."""
    text = SCRATCH / f"{path.parent.name}.txt"
    words = (re.findall(r"[A-Z]+(?:'[A-Z]+)?", line.upper()) for line in lines_of(path))
    text.write_text("".join(" ".join(each) + "\n" for each in words if each))
    model = text.with_suffix(".arpa")
    run([*HOPEFEAR, "lm", text, "--order", order, "-o", model, "--threads", 1])
    return model


def speech(models, arguments):
    """`models` has each n-gram model's corpus and order; without any, distilgpt2 scores."""
    for name in ("dev_other", "test_other"):
        if models:
            folder = arguments.data / "espnet" / name
            references = folder / "ground_truth/text"
            features = {
                corpus: ngram_model(arguments.data / corpus / "train.en.xz", order)
                for corpus, order in models.items()
            }
        else:
            folder, references, scores = espnet.subset(arguments, name)
            features = {"lm": scores}
        yield Part.of(
            folder, references, lambda key: key.split("-")[0], features=features, add="words"
        )


def systems(pair, added, arguments):
    folder = arguments.data / "wmt22" / pair
    outputs, references = sorted(folder.glob("hyp.*")), next(folder.glob("ref.A.*"))
    return Part.of(outputs, references, is_ranked=False, format="systems", add=added).halves()


def judgebench(arguments):
    records = list(map(json.loads, lines_of(arguments.data / "answers/judgebench.jsonl.xz")))
    return Part.of(records, is_ranked=False, gain="correct", add="words").halves()


def gsm8k(arguments):
    records = []
    for at, line in enumerate(lines_of(arguments.data / "answers/gsm8k.jsonl.xz")):
        solutions = {name: x for name, x in json.loads(line).items() if isinstance(x, dict)}
        answers = {name: x["solution"].rpartition("\n")[2] for name, x in solutions.items()}
        votes = Counter(answers.values())
        records += [
            {"id": at, "text": x["solution"], "right": x["is_correct"]}
            | {"model": name, "votes": votes[answers[name]]}
            for name, x in solutions.items()
        ]
    return Part.of(
        records, is_ranked=False, gain="right", categorical="model", add=["words", "consensus"]
    ).halves()


def spelling(arguments):
    folder = arguments.data / "spelling"
    lists, references = folder / "run1.best100.out.gz", unpacked(folder / "dev.norm.xz")
    return Part.of(lists, references, init=folder / "run1.dense", metric="wer").halves()


def mq2008(arguments):
    """The relevance of the first document."""
    for part in ("train", "test"):
        rows = [
            line.partition("#")[0].split()
            for line in lines_of(arguments.data / f"ranking/mq2008.{part}.svm.xz")
        ]
        records = [
            {"id": query, "text": str(at), "relevance": float(grade)}
            | {f"f{column}": 0.0 for column in range(1, 47)}
            | {f"f{cell.split(':')[0]}": float(cell.split(":")[1]) for cell in cells}
            for at, (grade, query, *cells) in enumerate(rows)
        ]
        yield Part.of(records, is_ranked=False, gain="relevance")


def decoded(name, train, parts, size, training, **scoring):
    """The lists of an untuned model of ours."""
    one_thread = "--threads", 1
    run([*HOPEFEAR, "train", *train, "-o", name, "--method", "none", *training, *one_thread])
    start = hopefear.load(SCRATCH / name).all_weights(0)
    for source, *references in parts:
        translate = [*HOPEFEAR, "translate", name, "--nbest", size, *one_thread]
        run(shell(*translate, stdin=source, stdout="lists"))
        yield Part.of(SCRATCH / "lists", references, init=dict(start), **scoring)


def own_translations(name, arguments):
    train, *parts = corpus_of(arguments.data, name)
    return decoded(name, train, parts, 30, ["--tokenize", "none"], tokenize="none")


def own_low_resource(name, arguments):
    train, *parts = (
        [unpacked(arguments.data / f"lowres/{name}/{part}.{side}.xz") for side in ("src", "tgt")]
        for part in ("train", "dev", "test")
    )
    return decoded(name, train, parts, 30, [], metric="chrf")


def own_pronunciations(name, arguments):
    files = []
    for part in ("train", "dev", "test"):
        pairs = [
            line.split("\t") for line in lines_of(arguments.data / f"g2p/{name}.{part}.tsv.xz")
        ]
        words, phones = SCRATCH / f"{name}.{part}.words", SCRATCH / f"{name}.{part}.phones"
        words.write_text("".join(f"^ {' '.join(word)} $\n" for word, _ in pairs))
        phones.write_text("".join(f"^ {spoken} $\n" for _, spoken in pairs))
        files.append([words, phones])
    training = ["--tokenize", "none", "--monotone"]
    return decoded(name, files[0], files[1:], 20, training, metric="ser")


# Each name opens with the kind of task.
TASKS = {
    **{f"pool {name}": partial(moses_pool, name) for name in POOLS},
    "speech distilgpt2": partial(speech, {}),
    "speech 3-gram": partial(speech, {"kyoto": 3}),
    "speech two 3-grams": partial(speech, {"kyoto": 3, "tatoeba": 3}),
    **{f"systems {pair}": partial(systems, pair, ["consensus"]) for pair in ("de-en", "en-zh")},
    "systems de-en, more features": partial(
        systems, "de-en", ["consensus", "consensus:chrf", "chars"]
    ),
    "answers JudgeBench": judgebench,
    "answers GSM8K": gsm8k,
    "search MQ2008": mq2008,
    "words spelling": spelling,
    "words Dutch": partial(own_pronunciations, "dut"),
    "own multi30k": partial(own_translations, "multi30k"),
    "own tatoeba": partial(own_translations, "tatoeba"),
    "own Javanese": partial(own_low_resource, "jav"),
}


def parts_of(name, arguments):
    """The tuning part and the test part, which are built once and kept."""
    paths = [arguments.keep / f"{name}.{part}.npz" for part in ("tuning", "test")]
    if not all(path.exists() for path in paths):
        for part, path in zip(TASKS[name](arguments), paths):
            part.save(path)
    return list(map(Part.load, paths))

"""Hierarchical rule extraction against cdec's: agreement without sampling, and CPU time with it.

python benchmarks/grammar.py SOURCE TARGET ALIGNMENT INPUT [--cdec BUILD_FOLDER]
"""

import argparse
import re
import resource
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np

from hopefear.files.parallel_corpus import read_lines
from hopefear.models.alignment.links import read_pharaoh
from hopefear.models.grammar.extraction import extract_leaving_out, extract_rules
from hopefear.models.grammar.index import index_corpus
from hopefear.models.grammar.settings import GrammarSettings
from hopefear.models.rules import LINK_BASE
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus, Sentences, split_tokens

BATCH = 50


def timed(task, *arguments):
    start = time.process_time()
    return task(*arguments), time.process_time() - start


def size_of(arrays):
    return arrays.nbytes if isinstance(arrays, np.ndarray) else sum(map(size_of, arrays))


def time_ours(corpus, sentences, settings):
    source, target, links = corpus
    first = np.arange(1)
    small = [Corpus(side.vocabulary, side.sentences.select(first)) for side in (source, target)]
    compiled = index_corpus(*small, links.select(first), settings, Workers(1))
    extract_leaving_out(compiled, 0, settings)
    index, seconds = timed(index_corpus, *corpus, settings, Workers(1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"index: {seconds:.1f} s, {size_of(index) / 1e6:.0f} MB, process peak {peak:.0f} MB")
    rows = np.arange(len(sentences.lengths))
    cases = {
        "one by one": (extract_rules, [sentences.select(row) for row in rows[:, None]]),
        f"{BATCH} at a time": (
            extract_rules,
            [sentences.select(part) for part in np.split(rows, rows[BATCH::BATCH])],
        ),
        "left out": (extract_leaving_out, (rows % len(source)).tolist()),
    }
    for name, (extract, inputs) in cases.items():
        sizes, seconds = timed(list, (len(extract(index, x, settings).scores) for x in inputs))
        each = f"{1e3 * seconds / len(rows):.2f} ms and {sum(sizes) / len(rows):,.0f} rules"
        print(f"{name}: {each} a sentence")


def run_cdec(command, text=""):
    """Return the CPU seconds that it took."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), input=text.encode(), check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def read_grammar(path):
    rules = {}
    for line in path.read_text().splitlines():
        _, source, target, scores, links = line.split(" ||| ")
        values = [float(score.split("=")[1]) for score in scores.split()]
        rules[source, target] = values, sorted(links.split())
    return rules


def spelt_out(grammar, source, target):
    """Our rules as `read_grammar` gives cdec's."""
    parts = (np.split(x.words, x.starts[1:-1]) for x in grammar[:3])
    rules = {}
    for left, right, links, scores in zip(*parts, grammar.scores):
        gaps = count(1)
        sides = (
            " ".join(source[word] if word >= 0 else f"[X,{next(gaps)}]" for word in left),
            " ".join(target[word] if word >= 0 else f"[X,{-word}]" for word in right),
        )
        rules[sides] = scores, sorted("{}-{}".format(*divmod(x, LINK_BASE)) for x in links)
    return rules


def fits_span(source, line, span):
    """cdec also looks for patterns that cover one word more of the input than its limit."""
    symbols = re.sub(r"^\[X,1\] | \[X,\d\]$", "", source).split()
    pattern = " ".join(".+" if x.startswith("[X,") else re.escape(x) for x in symbols)
    words = line.split()
    windows = (" ".join(words[start : start + span]) for start in range(len(words)))
    return any(re.search(f" {pattern} ", f" {window} ") for window in windows)


def compare(corpus, lines, sentences, folder):
    settings = GrammarSettings(samples=0)
    index = index_corpus(*corpus, settings, Workers(1))
    ours, theirs = {}, {}
    for row in range(len(sentences.lengths)):
        grammar = extract_rules(index, sentences.select(np.array([row])), settings)
        own = spelt_out(grammar, corpus[0].vocabulary, corpus[1].vocabulary)
        for rules, found in ((ours, own), (theirs, read_grammar(folder / f"grammar.{row}"))):
            rules |= {(row, *sides): rule for sides, rule in found.items()}
    shared = ours.keys() & theirs.keys()
    print(f"rules: {len(shared):,} shared, {len(ours) - len(shared):,} only ours, ", end="")
    missing = [fits_span(x, lines[row], settings.max_span) for row, x, _ in theirs.keys() - shared]
    print(f"{len(missing):,} only cdec's, of which {sum(missing):,} match within the span limit")
    gap = max(abs(a - b) for key in shared for a, b in zip(ours[key][0], theirs[key][0]))
    relinked = sum(ours[key][1] != theirs[key][1] for key in shared)
    print(f"largest difference in a score: {gap:.1e}; other inner links: {relinked:,}")


def against_cdec(options, corpus, lines, sentences, folder):
    tools, ini = options.cdec / "extractor", folder / "extract.ini"
    files = ["-f", options.source, "-e", options.target, "-a", options.alignment]
    seconds = run_cdec([tools / "sacompile", *files, "-o", folder / "index", "-c", ini])
    command = [tools / "extract", "-c", ini, "-t", 1, "-g", folder]
    loading = run_cdec(command)
    each = (run_cdec(command, "".join(lines)) - loading) / len(lines)
    print(f"cdec: index {seconds:.1f} s, loading {loading:.1f} s, {1e3 * each:.1f} ms a sentence")
    checked = np.arange(min(options.checked, len(lines)))
    run_cdec([*command, "--max_samples", 10**9], "".join(lines[: len(checked)]))
    compare(corpus, lines, sentences.select(checked), folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "target", "alignment", "input"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--cdec", type=Path, help="its build folder; it needs uncompressed files")
    parser.add_argument("--sentences", type=int, default=200, help="how many to time")
    parser.add_argument("--checked", type=int, default=10, help="how many to compare")
    parser.add_argument("--drop-singletons", action="store_true")
    parser.add_argument("--max-translations", type=int)
    options = parser.parse_args()
    sides = [Corpus.of(read_lines(x, "text").texts) for x in (options.source, options.target)]
    corpus = *sides, read_pharaoh(options.alignment)
    lines = [f"{x}\n" for x in read_lines(options.input, "input").texts][: options.sentences]
    words, starts = split_tokens(Texts.of(lines))
    sentences = Sentences(sides[0].vocabulary.find(words), starts)
    settings = GrammarSettings(
        drop_singletons=options.drop_singletons, max_translations=options.max_translations
    )
    time_ours(corpus, sentences, settings)
    if options.cdec:
        with tempfile.TemporaryDirectory() as folder:
            against_cdec(options, corpus, lines, sentences, Path(folder))


if __name__ == "__main__":
    main()

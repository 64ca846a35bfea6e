"""`train --neural`: both passes against the decoder alone, the networks alone, and Joey NMT."""

import warnings
from pathlib import Path

import numpy as np
from harness import (
    HOPEFEAR,
    POOLS,
    SCRATCH,
    Corpus,
    corpus_of,
    heading,
    opening,
    parser,
    row,
    run,
    unpacked,
)
from joey import transformer

import hopefear
from hopefear.runtime.arrays import starts_of
from hopefear.search.second_pass.admission import masks_of
from hopefear.search.second_pass.words import as_tokens
from hopefear.search.source import Sources
from hopefear.text.orthography import clean
from hopefear.text.preparation.notation import surface
from hopefear.text.store import Texts

LOW_RESOURCE, SPELLINGS = ("aym", "bzd", "hch", "jav"), ("ridges", "icelandic", "bohoric")
LEXICONS = ("bul", "dut", "fre", "hun", "kor", "gre", "ice", "ita", "khm", "rum")

arguments = parser(__doc__)
arguments.add_argument("names", nargs="*", default=[*POOLS, *LOW_RESOURCE, *SPELLINGS, *LEXICONS])
arguments.add_argument("--models", type=Path, default=SCRATCH, help="keep them here, and use again")
arguments.add_argument("--joey", type=Path, help="a Python that has Joey NMT 2.3")
arguments.add_argument("--lines", type=int, help="score only the first so many test lines")
options = arguments.parse_args()
warnings.simplefilter("ignore", hopefear.InputWarning)


def lines_of(path):
    return path.read_bytes().decode().split("\n")[:-1]


def corpus_named(name):
    """Also return the options of `train`, and the conventions of its metrics."""
    if name in POOLS:
        return corpus_of(options.data, name), ["--tokenize", "none"], {"tokenize": "none"}
    parts = ("train", "dev", "test")
    if name in LOW_RESOURCE:
        folder = options.data / "lowres" / name
        return (
            Corpus(*([unpacked(folder / f"{x}.{y}.xz") for y in ("src", "tgt")] for x in parts)),
            [],
            {},
        )
    folder = options.data / ("g2p" if name in LEXICONS else "histnorm")
    train, dev, test = (
        [unpacked(x) for x in folder.glob(f"{name}.{part}.tsv.xz")] for part in parts
    )
    rows = [line.split("\t") for line in lines_of(test[0]) if "\t" in line]
    sides = [SCRATCH / f"{name}.test.{side}" for side in ("src", "tgt")]
    for path, column in zip(sides, zip(*rows)):
        path.write_text("".join(f"{each}\n" for each in column), "utf-8")
    return Corpus(train, dev, sides), ["--tokenize", "char"], {"metrics": ["ser"]}


def best_proposals(ensemble, sources):
    """From both networks' beams, the output with the best mean log probability under both."""
    lists = [each or [[]] for each in ensemble.propose(sources, 5)]
    outputs, starts = [x for each in lists for x in each], starts_of(list(map(len, lists)))
    sizes = np.array([len(each) + 1 for each in ensemble.subwords.encode(outputs)])
    means = sum(ensemble.score(sources, outputs, starts).values()) / sizes
    return [each[means[first : first + len(each)].argmax()] for each, first in zip(lists, starts)]


def networks_alone(translator, lines):
    model, ensemble = translator.model, translator.second_pass.ensemble
    if model.transducer:
        decoder, words = translator.converter.decoder, list(map(clean, lines))
        source, target = decoder.orthography.source, decoder.orthography.target
        best = best_proposals(ensemble, [as_tokens(source.symbols(word)) for word in words])
        answers = (decoder.fixed(x, target.joined(map(surface, y))) for x, y in zip(words, best))
        return [decoder.as_written(answer, word).text for answer, word in zip(answers, words)]
    speller = Sources.of(model, Texts.of(lines), translator.decoding.search).speller
    sources = [line.split() for line in model.source_text.encode_source(speller.lines)]
    outputs = []
    for source, output in zip(sources, best_proposals(ensemble, sources)):
        # Protected spans can be put back only if their masks are the source's.
        wanted, written = masks_of(model, source), masks_of(model, output)
        if list(wanted.values()) != list(written.values()):
            output = [x for at, x in enumerate(output) if at not in written] + [
                source[at] for at in wanted
            ]
        outputs.append(output)
    speller, words = speller.numbering(outputs)
    return list(speller.text(words, np.arange(len(lines))))


systems = ["Decoder", "Networks", "Both", "p against each"]
heading("Corpus", "Metric", *systems, "Training, s", "MB", "Lines a second")
for name in options.names:
    corpus, more, conventions = corpus_named(name)
    if options.lines:
        corpus = corpus._replace(
            test=[opening(x, f"{x.name}.part", options.lines) for x in corpus.test]
        )
    model, costs = options.models.resolve() / name, ["", ""]
    if not (model / "manifest.json").exists():
        dev = ["--dev", *corpus.dev] if corpus.dev else []
        training = run([*HOPEFEAR, "train", *corpus.train, *dev, "-o", model, "--neural", *more])
        costs = [round(training.seconds), round(training.megabytes)]
    lines, translating = (
        lines_of(corpus.test[0]),
        [*HOPEFEAR, "translate", model, "-i", corpus.test[0]],
    )
    first, both = run([*translating, "--no-neural"]), run(translating)
    outputs = {"both": both.output.split("\n")[:-1], "decoder": first.output.split("\n")[:-1]}
    outputs["networks"] = networks_alone(hopefear.load(model), lines)
    conventions = {"metrics": ["bleu", "chrf"]} | conventions
    results = hopefear.compare(
        {x: [y] for x, y in outputs.items()}, corpus.test[1:], **conventions
    ).systems
    for metric in (x for x in results["both"] if x != "length"):
        decoder, networks, ours = (results[x][metric] for x in ("decoder", "networks", "both"))
        scores = decoder.score, networks.score, ours.score
        speed = round(len(lines) / both.seconds)
        row(name, metric, *scores, f"{decoder.p:.3f}, {networks.p:.3f}", *costs, speed)
    if options.joey and name in POOLS[:2] and costs[0]:
        output, seconds = transformer(options.joey, corpus, 2 * costs[0])  # for our two cores
        bleu = hopefear.score(output, corpus.test[1:], tokenize="none").score
        row(name, "Joey NMT's BLEU", "", bleu, "", "", round(seconds), "", "")

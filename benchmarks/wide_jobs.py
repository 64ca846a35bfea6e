"""What `wide.py` times. Each group yields races: some of our jobs, and the peer that they share."""

import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import moses
import moses_system
from cdec_system import Cdec
from harness import HOPEFEAR, SACREBLEU, SCRATCH, run, shell
from wide_inputs import WEIGHTS, lines_of

import hopefear

JOINED_COPIES = 12  # of the links, so that their peer takes seconds
JIWER = Path(sys.executable).with_name("jiwer")
PANDAS = """import sys, pandas
frame = pandas.read_{}
scores = frame.translation + 0.1 * frame.language + frame.length
print("\\n".join(frame.text[scores.groupby(frame.id).idxmax()]))"""
READERS = {
    "csv": "csv(sys.argv[1])",
    "tsv": "csv(sys.argv[1], sep='\\t')",
    "jsonl": "json(sys.argv[1], lines=True)",
    "parquet": "parquet(sys.argv[1])",
}


class Job(NamedTuple):
    name: str
    arguments: list
    call: Callable | None  # the same through the API, on objects in memory where it takes those


class Race(NamedTuple):
    jobs: list[Job]
    peer: str = ""
    commands: list | None = None


def alone(name, arguments, call, peer="", commands=None):
    return Race([Job(name, arguments, call)], peer, commands)


def metrics(inputs, peers):
    for metric in ("bleu", "bleu zh", "chrf", "ter", "wer", "cer", "per", "ser"):
        name, pair = metric.split()[0], "en-zh" if "zh" in metric else "de-en"
        kind = {"ter": "slow", "per": "quick"}.get(name, "lines")
        output, _, references = inputs.outputs(kind, pair)
        peer = {
            "wer": ("jiwer", [[JIWER, "-r", references, "-h", output]]),
            "cer": ("jiwer", [[JIWER, "-c", "-r", references, "-h", output]]),
            "per": ("`evaluator`", [moses.evaluator(peers.moses, "PER", output, references)]),
            "ser": (),
        }.get(name, ("sacreBLEU", [[*SACREBLEU, references, "-i", output, "-m", name, "-l", pair]]))
        call = partial(hopefear.score, lines_of(output), lines_of(references), metric=name)
        arguments = ["score", output, "--ref", references, "--metric", name]
        yield alone(f"score, {metric}", arguments, call, *peer)
    *systems, references = inputs.outputs("slow")
    for test, flag in (("randomization", "--paired-ar"), ("bootstrap", "--paired-bs")):
        named = [word for path in systems for word in ("--system", path)]
        arguments = ["compare", *named, "--ref", references, "--metric", "bleu", "--test", test]
        texts = {path.name: lines_of(path) for path in systems}
        call = partial(hopefear.compare, texts, lines_of(references), metric="bleu", test=test)
        peer = [*SACREBLEU, references, "-i", *systems, flag, f"{flag}-n", 10_000, "-f", "text"]
        yield alone(f"compare, {test}", arguments, call, "sacreBLEU", [peer])


def learners(inputs, peers):
    lists, folder = inputs.lists, peers.moses

    def job(method, name="", **options):
        words = [word for key, value in options.items() for word in (f"--{key}", value)]
        options |= {"tokenize": "none", "init": lists.start, "method": method}
        call = partial(hopefear.tune, lists.nbest, lists.references, **options)
        return Job(f"tune, {name or method}", lists.tune("--method", method, *words)[1:], call)

    extractor = moses.extractor(folder, lists)
    yield Race([job("mert"), job("auto")], "`mert`", [extractor, moses.mert(folder, lists, 1)])
    yield Race([job("mira")], "`kbmira`", [extractor, moses.kbmira(folder, lists, 1)])
    yield Race([job("pro")], "`pro`", [extractor, moses.pro(folder)])
    yield Race([job(method) for method in ("risk", "perceptron", "maxent")])
    yield Race([job("mira", f"mira for {name}", metric=name) for name in ("chrf", "ter", "wer")])
    yield Race([job("mira", "mira with a report", report=SCRATCH / "report.html")])


def readers(inputs, peers):
    weights = inputs.write("weights", (f"{name} {value}" for name, value in WEIGHTS.items()))
    one = inputs.write("weight", ["score 1"])
    for layout in (*READERS, "moses", "fairseq", "espnet", "kaldi"):
        path = inputs.candidates(layout)
        own = weights if layout in (*READERS, "moses") else one
        script = [sys.executable, "-c", PANDAS.format(READERS.get(layout)), path]
        peer = ("pandas", [script]) if layout in READERS else ()
        call = partial(hopefear.rerank, inputs.frame if layout == "parquet" else path, own)
        yield alone(f"rerank, {layout}", ["rerank", path, "--weights", own], call, *peer)
    nbest = inputs.lists.nbest
    yield alone("export", ["export", *nbest], partial(hopefear.export, nbest))
    texts = inputs.write("exported", hopefear.export(nbest))
    scores = inputs.write("scores", (len(line) / 7 for line in lines_of(texts)))
    start = inputs.write("start", [*lines_of(inputs.lists.start), "x 1"])
    query = [shell(peers.moses / "query", "-v", "sentence", inputs.arpa, stdin=texts)]
    for name, path, peer in (
        ("scores", scores, ()),
        ("an ARPA model", inputs.arpa, ("`query`", query)),
    ):
        arguments = ["rerank", *nbest, "--weights", start, "--feature", f"x={path}"]
        call = partial(hopefear.rerank, nbest, start, features={"x": path})
        yield alone(f"rerank with {name}", arguments, call, *peer)


def choosing(inputs, _):
    outputs, references = inputs.systems()
    arguments = ["tune", *outputs, "--ref", references, "--format", "systems", "--add", "consensus"]
    call = partial(hopefear.tune, outputs, references, format="systems", add="consensus")
    yield alone("tune, systems", arguments, call)
    nbest = inputs.lists.nbest
    call = partial(hopefear.rerank, nbest, add="consensus")
    yield alone("rerank by consensus", ["rerank", *nbest, "--add", "consensus"], call)


def rankings(inputs, _):
    (qrels, runs), weights = inputs.runs(), SCRATCH / "fusion"
    for method in ("mert", "auto"):
        arguments = ["tune", *runs, "--ref", qrels, "--method", method, "-o", weights]
        call = partial(hopefear.tune, runs, qrels, method=method)
        yield alone(f"tune, runs, {method}", arguments, call)
    call = partial(hopefear.rerank, runs, weights, top=100)
    yield alone("rerank, runs", ["rerank", *runs, "--weights", weights, "--top", 100], call)
    call = partial(hopefear.score, runs[0], qrels, metric="ndcg@10")
    yield alone("score, ndcg@10", ["score", runs[0], "--ref", qrels, "--metric", "ndcg@10"], call)


def words(inputs, _):
    (lexicon, new), model = inputs.lexicon(), SCRATCH / "pronouncer"
    call = partial(hopefear.train, lexicon, tokenize="char", output=model)
    yield alone("train, words", ["train", lexicon, "--tokenize", "char", "-o", model], call)
    yield Race([_translating("translate, words", model, new)])


def parts(inputs, peers):
    corpus = inputs.corpus
    sides = list(map(lines_of, corpus.train))
    aligning = moses_system.aligning(peers.fast_align, corpus, "links")
    call = partial(hopefear.align, *sides)
    yield alone("align", ["align", *corpus.train], call, "fast_align", aligning)
    directions = {name: SCRATCH / name for name in ("forward", "reverse")}
    for path in directions.values():
        path.write_bytes(path.read_bytes() * JOINED_COPIES)
    arguments = ["align", "--forward", "forward", "--reverse", "reverse"]
    call = partial(hopefear.align, **directions)
    yield alone("align, only joining", arguments, call, "`atools`", aligning[-1:])
    files = {layout: inputs.pairs(layout) for layout in ("csv", "jsonl", "tmx", "xliff", "po")}
    yield Race(
        [
            Job(f"align, {x}", ["align", path], partial(hopefear.align, path))
            for x, path in files.items()
        ]
    )
    lmplz = moses_system.estimating(peers.moses, corpus._replace(train=[None, inputs.text]))
    call = partial(hopefear.lm, lines_of(inputs.text), output=SCRATCH / "ours.arpa")
    arguments = ["lm", inputs.text, "-o", "ours.arpa"]
    yield alone("lm", arguments, call, "`lmplz`", [[*lmplz, "--discount_fallback"]])


def _translating(name, model, source, *arguments, count=None, **options):
    def call():
        translator, lines = hopefear.load(model, **options), lines_of(source)
        return translator.nbest(lines, count) if count else translator.translate(lines)

    return Job(name, ["translate", model, "-i", source, *arguments], call)


def decoders(inputs, peers):
    corpus, (model, export) = inputs.corpus, inputs.trained("phrase")
    binarising, ini = inputs.binarising(peers.moses)
    call = partial(hopefear.import_system, export / "moses.ini", SCRATCH / "imported")
    arguments = ["import", export / "moses.ini", "-o", "imported"]
    yield alone("import, Moses", arguments, call, "binarising", binarising)
    source = corpus.test[0]

    def moses2(*options):
        return [shell(peers.moses / "moses2", "-f", ini, "-threads", 2, *options, stdin=source)]

    yield Race([_translating("translate", model, source)], "Moses2", moses2())
    job = _translating("translate, 100-best", model, source, "--nbest", 100, count=100)
    yield Race([job], "Moses2", moses2("-n-best-list", "theirs.nbest", 100, "distinct"))
    yield Race([_translating("translate, --mbr", model, source, "--mbr", mbr=True)])
    hiero, export = inputs.trained("hiero")
    cdec = Cdec(peers.cdec, peers.moses, f"{inputs.size}.cdec")
    run(*cdec.preparing(corpus, export / "corpus.alignment", export / "lm0.arpa.gz"))
    few = inputs.write("few", lines_of(source)[: inputs.count("lists") // 2])
    peer = [cdec.extracting(few, "few"), cdec.decoding("few", hiero / "weights.txt")]
    if not peers.peers:
        run(peer[0])  # for its grammars
    job = _translating("translate, Hiero, one thread", hiero, few, "--threads", 1, threads=1)
    yield Race([job], "cdec", peer)
    given = {"grammar": cdec.folder / "few", "weights": hiero / "weights.txt"}
    arguments = ["import", cdec.folder / "arpa.ini", "-o", "grammars"]
    arguments += [word for name, path in given.items() for word in (f"--{name}", path)]
    call = partial(hopefear.import_system, arguments[1], SCRATCH / "grammars", **given)
    yield alone("import, cdec", arguments, call)
    for kind, own in (("phrases", model), ("Hiero", hiero)):
        call = partial(hopefear.force, own, *map(lines_of, corpus.test))
        yield alone(f"force, {kind}", ["force", own, *corpus.test], call)
    catalogue = inputs.catalogue()
    arguments = ["translate", model, "-i", catalogue, "-o", "filled.po"]
    filled = SCRATCH / "filled.po"
    yield alone(
        "translate, PO", arguments, lambda: hopefear.load(model).translate_file(catalogue, filled)
    )
    yield alone("weights", ["weights", model], lambda: hopefear.load(model).all_weights())


def training(inputs, peers):
    corpus, model = inputs.corpus, inputs.trained("phrase")[0]

    def job(name, **options):
        words = [word for key, value in options.items() for word in (f"--{key}", value)]
        options |= {"output": SCRATCH / "built", "tokenize": "none", "dev": corpus.dev}
        call = partial(hopefear.train, *map(lines_of, corpus.train), **options)
        return Job(name, corpus.training("built", "--dev", *corpus.dev, *words)[1:], call)

    peer = moses_system.training(peers.moses, peers.fast_align, corpus)
    yield Race([job("train, as Moses", features="moses", method="none")], "Moses", peer)
    yield Race([job("train"), job("train, Hiero", model="hiero")])
    yield Race([job("train, xbleu", method="xbleu")])
    yield Race([job("train, one epoch of maxvio", method="maxvio", folds=2, epochs=1)])
    held = ["--source", corpus.dev[0], "--ref", corpus.dev[1], "--tokenize", "none", "-o", "tuned"]
    options = {"source": corpus.dev[0], "tokenize": "none", "output": SCRATCH / "tuned"}
    call = partial(hopefear.tune, None, corpus.dev[1], **options)
    yield alone("tune --model", ["tune", "--model", model, *held], partial(call, model=model))
    decoder = (
        shlex.join(map(str, [*HOPEFEAR, "translate", model]))
        + " --weights {weights} --nbest {size}"
    )
    arguments = [
        "tune",
        "--decoder",
        decoder,
        "--init",
        model / "weights.txt",
        "--rounds",
        2,
        *held,
    ]
    call = partial(call, decoder=decoder, init=model / "weights.txt", rounds=2)
    yield alone("tune --decoder, 2 rounds", arguments, call)


def others(inputs, _):
    names = ["--help", "compile", "demo --lists"] if inputs.size == "small" else []
    yield Race([Job(name, name.split(), None) for name in [*names, "demo"]])


_GROUPS = metrics, learners, readers, choosing, rankings, parts, decoders, training, words, others
GROUPS = {group.__name__: group for group in _GROUPS}

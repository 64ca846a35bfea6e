"""Rankings: MQ2008 against FastRank and LambdaMART, Robust03 against ranx, and a large input.

Every score is pytrec_eval's. Times are of whole processes on one thread, but for the large input.
"""

import json
import resource
import sys
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import pytrec_eval
from harness import HOPEFEAR, SCRATCH, heading, parser, row, run, unpacked

import hopefear

PEERS = Path(__file__).resolve().with_name("ranking_peers.py")
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
ORACLE = {
    "ndcg@10": "ndcg_cut.10",
    "ndcg": "ndcg",
    "mrr": "recip_rank",
    "map": "map",
    "precision@10": "P.10",
    "recall@100": "recall.100",
}


def timed(*command):
    """Return the wall and CPU seconds, the peak memory and the output."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, result = cpu(), run(command, environment=ONE_THREAD)
    return result.seconds, cpu() - before, result.megabytes, result.json


def ours(*options):
    command = *HOPEFEAR, "tune", *options, "--threads", 1, "--json", "-o", SCRATCH / "weights"
    runs = [timed(*command) for _ in range(4)][1:]
    return *(median(each[at] for each in runs) for at in range(3)), runs[0][3]


def peer(arguments, name, *options):
    saved = arguments.keep and arguments.keep / f"{name}.json"
    if saved and saved.exists():
        return json.loads(saved.read_text())
    result = timed(arguments.peers.absolute() / "bin/python", PEERS, *options)
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(result))
    return result


def per_query(ranking, qrels, measure="ndcg_cut.10"):
    found = pytrec_eval.RelevanceEvaluator(qrels, {measure}).evaluate(ranking)
    return np.array([found[query][measure.replace(".", "_")] for query in sorted(found)])


def p_of_worse(values, others):
    """The paired bootstrap's chance of a mean difference this low, if there were none."""
    leads = values - others
    draws = np.random.default_rng(0).choice(leads - leads.mean(), (10_000, len(leads)))
    return f"{(draws.mean(axis=1) <= leads.mean()).mean():.3f}"


def by_query(path, values):
    """The documents of an SVMlight file are named by their lines."""
    nested = {}
    for line, (text, value) in enumerate(zip(path.read_text().splitlines(), values), 1):
        nested.setdefault(text.split()[1][4:], {})[str(line)] = value
    return nested


def mq2008(arguments):
    folder = arguments.data / "ranking"
    files = [unpacked(folder / f"mq2008.{part}.svm.xz") for part in ("train", "test")]
    qrels = [by_query(x, [int(y[0]) for y in x.read_text().splitlines()]) for x in files]
    results = {}
    for name, seeds in ("fastrank", [[0], [1], [2]]), ("lambdamart", [[]]):
        for seed in seeds:
            *cost, scores = peer(arguments, "-".join([name, *map(str, seed)]), name, *files, *seed)
            results.setdefault(name, []).append((cost, list(map(by_query, files, scores))))
    for method, seed in product(arguments.methods, range(3)):
        *cost, _ = ours(files[0], "--method", method, "--seed", seed)
        rankings = [hopefear.rerank(path, SCRATCH / "weights").as_run() for path in files]
        results.setdefault(method, []).append((cost, rankings))
    values = {
        name: [np.mean([per_query(x[at], qrels[at]) for _, x in runs], axis=0) for at in (0, 1)]
        for name, runs in results.items()
    }
    rivals = "p, worse than FastRank", "than LambdaMART"
    heading("MQ2008", "Seconds", "CPU seconds", "Training nDCG@10", "Test", *rivals)
    for name, (train, test) in values.items():
        cost = np.mean([cost for cost, _ in results[name]], axis=0)
        tests = (p_of_worse(test, values[other][1]) for other in ("fastrank", "lambdamart"))
        row(name, *cost[:2], f"{train.mean():.4f}", f"{test.mean():.4f}", *tests)


def read(path, parse):
    with path.open() as file:
        return parse(file)


def of_topics(path, parity):
    """Copy the odd or the even topics."""
    target = SCRATCH / str(parity) / path.name.split("-")[-1]
    target.parent.mkdir(exist_ok=True)
    lines = path.read_text().splitlines(keepends=True)
    target.write_text("".join(x for x in lines if int(x.split()[0]) % 2 == parity))
    return target


def fused(runs, weightings, by_rank=False):
    """Yield the top of a plain weighted sum of min-max scores, or of reciprocal ranks."""
    tables = {}
    for query in runs[0]:
        names = sorted({name for each in runs for name in each[query]}, reverse=True)
        table, places = np.zeros((len(names), len(runs))), dict(zip(names, range(len(names))))
        for at, each in enumerate(runs):
            hits = sorted(each[query].items(), key=lambda hit: hit[::-1], reverse=True)
            scores = np.array([score for _, score in hits])
            scaled = (scores - scores.min()) / np.ptp(scores)
            values = 1 / (61 + np.arange(len(hits))) if by_rank else scaled
            table[[places[name] for name, _ in hits], at] = values
        tables[query] = names, table
    for weights in weightings:
        ranking = {}
        for query, (names, table) in tables.items():
            totals = table @ weights
            ranking[query] = {names[x]: totals[x] for x in np.argpartition(-totals, 30)[:30]}
        yield ranking


def robust03(arguments):
    folder = arguments.data / "ranking/robust03"
    paths, judged = (
        list(map(unpacked, sorted(folder.glob("*.run.xz")))),
        unpacked(folder / "qrels.xz"),
    )
    runs, qrels = (
        [read(x, pytrec_eval.parse_run) for x in paths],
        read(judged, pytrec_eval.parse_qrel),
    )
    errors = [
        abs(hopefear.score(path, judged, metric=name).score - per_query(x, qrels, measure).mean())
        for (path, x), (name, measure) in product(zip(paths, runs), ORACLE.items())
    ]
    print(f"\nThe largest of {len(errors)} differences from pytrec_eval: {max(errors):.1e}")

    odd, even = ([of_topics(path, parity) for path in [judged, *paths]] for parity in (1, 0))
    is_even = np.array([int(query) % 2 == 0 for query in sorted(qrels)])
    if not arguments.keep or not (arguments.keep / "ranx.json").exists():
        # On two runs first, so that what ranx compiles is not counted.
        timed(arguments.peers.absolute() / "bin/python", PEERS, "ranx", *odd[:3])
    *cost, best = peer(arguments, "ranx", "ranx", *odd)
    (rrf,) = (per_query(x, qrels) for x in fused(runs, [np.ones(6)], by_rank=True))
    (by_ranx,) = (per_query(x, qrels) for x in fused(runs, [best["weights"]]))
    results = {"rank fusion": ([0.0] * 3, rrf[is_even]), "ranx": (cost, by_ranx[is_even])}
    for method in arguments.methods:
        *cost, _ = ours(*odd[1:], "--ref", odd[0], "--method", method)
        ranking = hopefear.rerank(even[1:], SCRATCH / "weights", top=10).as_run()
        results[method] = cost, per_query(ranking, qrels)
    rivals = "p, worse than rank fusion", "than ranx"
    heading("Robust03", "Seconds", "CPU seconds", "nDCG@10, even topics", *rivals)
    for name, (cost, values) in results.items():
        tests = (p_of_worse(values, results[other][1]) for other in ("rank fusion", "ranx"))
        row(name, *cost[:2], f"{values.mean():.4f}", *tests)

    # The points of ranx's grid, which it would take 20 minutes to search 20 times.
    steps = [round(x, 1) for x in np.arange(0, 1.2, 0.2)]
    points = [x for x in product(steps, repeat=6) if sum(x) == 1.0]
    grid = np.array([per_query(x, qrels) for x in fused(runs, points)])
    assert len(points) == best["tried"]
    assert list(points[grid[:, ~is_even].mean(axis=1).argmax()]) == best["weights"]
    halvings(paths, qrels, rrf, grid)


def halvings(paths, qrels, rrf, grid):
    topics, scores, claims = np.array(sorted(qrels)), [], 0
    for seed in range(20):
        tuned_on, held_out = np.split(np.random.default_rng(seed).permutation(len(topics)), 2)
        tuning = hopefear.tune(paths, {x: qrels[x] for x in topics[tuned_on]}, threads=1)
        ranking = hopefear.rerank(paths, tuning.weights, top=10, threads=1).as_run()
        rivals = rrf, grid[grid[:, tuned_on].mean(axis=1).argmax()]
        scores.append([x[held_out].mean() for x in (*rivals, per_query(ranking, qrels))])
        claims += tuning.helps
    heading("20 halvings", "Mean nDCG@10", "Halvings in which auto is ahead of it")
    for name, column in zip(["rank fusion", "ranx's grid", "auto"], np.transpose(scores)):
        row(name, f"{column.mean():.4f}", np.count_nonzero(np.array(scores)[:, 2] > column))
    print(f"\nauto claimed a gain in {claims}.")


def large(arguments, queries=10_000, documents=1000):
    """Five runs of the same documents, whose scores are noisy views of relevance."""
    import pyarrow as pa
    from pyarrow import csv

    random, size = np.random.default_rng(0), queries * documents
    keys, names = np.arange(queries).repeat(documents), 10**7 + random.permutation(size)
    merit = random.normal(size=size)
    grades = (merit > 2.1).astype(int) + (merit > 2.7)

    def write(name, *columns):
        whole = [pa.repeat(x, len(columns[0])) if isinstance(x, str) else x for x in columns]
        options = csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
        csv.write_csv(pa.table(whole, list(map(str, range(len(whole))))), SCRATCH / name, options)
        return SCRATCH / name

    qrels = write("large.qrels", keys[grades > 0], "0", names[grades > 0], grades[grades > 0])
    paths, ranks = [], np.tile(np.arange(1, documents + 1), queries)
    for at, noise in enumerate([0.8, 1.0, 1.5, 2.0, 4.0]):
        scores = ((merit + noise * random.normal(size=size)) * 10.0 ** (at - 1)).round(5)
        order = np.argsort(-scores.reshape(queries, -1)).ravel() + keys * documents
        paths.append(write(f"large.{at}.run", keys, "Q0", names[order], ranks, scores[order], "r"))
    heading("10,000 queries, five runs of 1,000", "Seconds", "CPU seconds", "MB", "Start", "Tuned")
    for method in arguments.methods[:1]:
        command = *HOPEFEAR, "tune", *paths, "--ref", qrels, "--method", method, "--json"
        *cost, result = timed(*command)
        row(method, *cost[:2], round(cost[2]), *(f"{result[x]:.4f}" for x in ("start", "score")))


PARTS = {"mq2008": mq2008, "robust03": robust03, "large": large}

if __name__ == "__main__":
    options = parser(__doc__)
    about = "a virtual environment for ranking_peers.py"
    options.add_argument("--peers", type=Path, default=Path(sys.prefix), help=about)
    options.add_argument("--keep", type=Path, help="a folder that saves the peers' results")
    options.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options.add_argument(
        "--methods", nargs="+", default=["auto", "mert"], help="large runs the first"
    )
    arguments = options.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)

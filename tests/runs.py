"""Made-up runs and qrels, and what trec_eval makes of them."""

import numpy as np
import pytrec_eval

ORACLE = {
    "ndcg@10": "ndcg_cut.10",
    "ndcg@3": "ndcg_cut.3",
    "ndcg": "ndcg",
    "mrr": "recip_rank",
    "map": "map",
    "map@5": "map_cut.5",
    "precision@5": "P.5",
    "precision@100": "P.100",
    "recall@7": "recall.7",
    "success@2": "success.2",
}


def made_up(seed=0, queries=40, documents=60, noises=(("bm25", 1.5), ("dense", 0.7)), digits=6):
    """Each retriever sees relevance through noise, on its own scale, and keeps its best half."""
    random = np.random.default_rng(seed)
    runs, qrels = {name: {} for name, _ in noises}, {}
    for query in map(str, range(1, queries + 1)):
        names = [f"d{x}" for x in random.choice(10**5, documents, replace=False)]
        merit = random.normal(size=documents)
        grades = (merit > 1) + 2 * (merit > 1.7) - (merit < -2)
        qrels[query] = {x: int(y) for x, y in zip(names, grades) if y or random.random() < 0.7}
        for at, (name, noise) in enumerate(noises):
            scores = (merit + noise * random.normal(size=documents)).round(digits) * 30.0**-at
            kept = np.argsort(-scores, kind="stable")[: documents // 2]
            runs[name][query] = {names[x]: float(scores[x]) for x in kept}
    return runs, qrels


def run_lines(run, tag="tag"):
    ranked = ((x, enumerate(found.items(), 1)) for x, found in run.items())
    return [f"{x} Q0 {name} {at} {score} {tag}" for x, hits in ranked for at, (name, score) in hits]


def qrels_lines(qrels):
    return [f"{x} 0 {name} {grade}" for x, found in qrels.items() for name, grade in found.items()]


def records_of(runs, qrels):
    """A row for each document that some retriever found, with a field for each retriever."""
    return [
        {"query_id": query, "doc_id": name}
        | {retriever: run[query].get(name) for retriever, run in runs.items()}
        | {"label": qrels[query].get(name)}
        for query in qrels
        for name in dict.fromkeys(x for run in runs.values() for x in run[query])
    ]


def by_trec_eval(run, qrels, metric="ndcg@10", **options):
    found = pytrec_eval.RelevanceEvaluator(qrels, {ORACLE[metric]}, **options).evaluate(run)
    return np.mean([value for each in found.values() for value in each.values()])


def rank_fusion(runs, k=60):
    fused = {}
    for run in runs.values():
        for query, found in run.items():
            totals = fused.setdefault(query, {})
            for rank, name in enumerate(sorted(found, key=lambda x: (found[x], x))[::-1], 1):
                totals[name] = totals.get(name, 0) + 1 / (k + rank)
    return fused

"""One peer of ranking.py as a whole process, which prints what it learnt as JSON.

It needs fastrank, lightgbm, ranx and scikit-learn, and not hopefear.
"""

import json
import sys

import numpy as np


def letor(path):
    from sklearn.datasets import load_svmlight_file

    features, grades, queries = load_svmlight_file(path, query_id=True)
    return features.toarray(), grades, queries


def fastrank(train, test, seed):
    from fastrank import CDataset, TrainRequest

    features, grades, queries = letor(train)
    request = TrainRequest.coordinate_ascent()
    request.measure, request.params.seed, request.params.quiet = "ndcg@10", int(seed), True
    # Its gain is 2 ** label - 1, which these labels make linear, as trec_eval's is.
    arrays = features.astype(np.float32), np.log2(1 + grades), queries
    weights = CDataset.from_numpy(*arrays).train_model(request).to_dict()["Linear"]["weights"]
    return [(features @ weights).tolist(), (letor(test)[0] @ weights).tolist()]


def lambdamart(train, test):
    from lightgbm import LGBMRanker

    features, grades, queries = letor(train)
    sizes = np.diff(np.flatnonzero(np.diff(queries, prepend=-1, append=-1)))
    model = LGBMRanker(n_jobs=1, verbose=-1).fit(features, grades, group=sizes)
    return [model.predict(each).tolist() for each in (features, letor(test)[0])]


def ranx(qrels, *runs):
    from ranx import Qrels, Run, optimize_fusion

    best, tried = optimize_fusion(
        Qrels.from_file(qrels, "trec"),
        [Run.from_file(path, "trec") for path in runs],
        norm="min-max",
        method="wsum",
        metric="ndcg@10",
        step=0.2,
        show_progress=False,
        return_optimization_report=True,
    )
    return {"weights": list(map(float, best["weights"])), "tried": len(tried.results)}


if __name__ == "__main__":
    peers = {"fastrank": fastrank, "lambdamart": lambdamart, "ranx": ranx}
    print(json.dumps(peers[sys.argv[1]](*sys.argv[2:])))

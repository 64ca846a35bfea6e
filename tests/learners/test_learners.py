from dataclasses import replace
from itertools import pairwise

import naive
import numpy as np
import pytest
from naive import tune
from scipy.optimize import minimize, rosen, rosen_der

import hopefear
from hopefear.learners import online
from hopefear.learners.gradient import with_prior
from hopefear.learners.lbfgs import ascend
from hopefear.learners.maxent import MaxEnt, log_likelihood
from hopefear.learners.methods import METHODS
from hopefear.learners.mira import UPDATES
from hopefear.learners.pro import SAMPLINGS, pair_likelihood
from hopefear.learners.risk import ExpectedGain
from hopefear.learners.start import Start
from hopefear.learners.task import Task
from hopefear.metrics.gains import BLEU_VARIANTS, sentence_gains
from hopefear.metrics.scores import BLEU, Scorer
from hopefear.options.learners import SENTENCE_GAINS

LEARNERS = [
    *({"method": method} for method in METHODS),
    *({"method": "mira", "update": update} for update in list(UPDATES)[1:]),
    *({"method": "pro", "sampling": sampling} for sampling in list(SAMPLINGS)[1:]),
    {"method": "risk", "alpha": 8},
    {"method": "risk", "sentence_gain": "document"},
    {"method": "mert", "sentence_gain": "sentence"},
    {"method": "maxent", "solver": "gis", "iterations": 300},
    {"method": "maxent", "pseudo_references": "each"},
]
each_learner = pytest.mark.parametrize(
    "learner", LEARNERS, ids=lambda x: "-".join(map(str, x.values()))
)


def task_of(pool, weights):
    return Task(pool, Start.of(pool, weights), pool.starts[:-1])


def test_bleu_variants_have_their_known_values():
    statistics = np.array([[4, 5, 3, 1, 0, 0, 4, 3, 2, 1]], np.int32)
    current = np.array([8.0, 10])
    found = [sentence_gains(name, Scorer(BLEU), statistics, current)[0] for name in BLEU_VARIANTS]
    assert found[:6] == pytest.approx([0.3894, 0.3957, 0, 0.1604, 0.3082, 0.1249], abs=5e-5)
    precision = (8 / 120) ** 0.25
    assert found[6:] == pytest.approx(precision * np.exp([1 - 6.25 / 4, -0.25, 1 - 6.25 / 4]))
    statistics[0, 1] = 2
    assert sentence_gains("unclipped", Scorer(BLEU), statistics, current) == pytest.approx(
        precision * np.exp(0.5)
    )


@pytest.mark.parametrize("metric", ["bleu", "chrf", "wer"])
@pytest.mark.parametrize("kind", ["corpus risk", "sentence risk", "pro", "maxent"])
def test_gradients_pass_finite_differences(kind, metric):
    random = np.random.default_rng(0)
    pool, _ = naive.random_pool(random, metric, sentences=12, whole=False, dense=2)
    task = task_of(pool, random.normal(size=4))
    own = task.for_sentences("document" if kind == "sentence risk" else None)
    if kind.endswith("risk"):
        risk = ExpectedGain(own.pool, own.start, own.corpus_scale)
        objective = lambda weights: risk(weights, alpha=3, l2=2)  # noqa: E731
    elif kind == "pro":
        objective = with_prior(
            pair_likelihood(pool.features, hopefear.pro_pairs(pool)), pool.spreads, 2
        )
    else:
        objective = with_prior(log_likelihood(pool, MaxEnt().targets(task)), pool.spreads, 2)
    weights = random.normal(size=4)
    slopes = [
        (objective(weights + h)[0] - objective(weights - h)[0]) / 2e-6 for h in 1e-6 * np.eye(4)
    ]
    assert objective(weights)[1] == pytest.approx(slopes, rel=1e-4, abs=1e-6)


def test_risk_runs_from_the_mean_to_the_chosen_candidates():
    random = np.random.default_rng(1)
    features, gains = random.normal(size=(20, 6, 3)), random.random((20, 6))
    pool = hopefear.Pool.from_arrays(features, gains)
    risk = ExpectedGain(pool, Start.of(pool, np.ones(3)), 1 / 20)
    assert risk(np.ones(3), alpha=0, l2=0)[0] == pytest.approx(gains.mean())
    assert risk(np.ones(3), alpha=1e6, l2=0)[0] == pytest.approx(pool.score(np.ones(3)))


def test_lbfgs_agrees_with_scipy():
    first = np.array([-1.2, 1, 0.3, 2])
    *_, found = ascend(lambda x: (-rosen(x), -rosen_der(x)), first, 500, 1e-16)
    expected = minimize(rosen, first, jac=rosen_der, method="L-BFGS-B", tol=1e-14).x
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("dense", [0, 2, 4])
def test_gis_and_lbfgs_agree(dense):
    pool, _ = naive.random_pool(np.random.default_rng(2), "wer", sentences=40, dense=dense)
    task, settings = task_of(pool, np.zeros(4)), {"l2": 0, "sentence_gain": "document"}
    gis, lbfgs = (MaxEnt(solver=solver, **settings)(task).weights for solver in ("gis", "lbfgs"))
    assert np.abs(lbfgs).max() > 0.02
    assert gis == pytest.approx(lbfgs, abs=1e-4)


def test_pseudo_references():
    lists, references = [["a b", "a c", "x y", "a b"]], [["a b"], ["x y z"], [""]]
    problem = hopefear.tune(lists, references, features=[1, 2, 3, 4], metric="wer").problem
    task = replace(task_of(problem.pool, [0.0]), per_reference=problem.per_reference)
    assert MaxEnt().targets(task).tolist() == [0.5, 0, 0, 0.5]
    assert MaxEnt(pseudo_references="each").targets(task).tolist() == [0.25, 0, 0.5, 0.25]


@pytest.mark.parametrize("aggressive", [True, False])
@pytest.mark.parametrize("pair", [*UPDATES.values(), (online.ORACLE, online.BEST)])
@pytest.mark.parametrize("sentence_gain", [None, "plus-one"])
def test_online_updates_match_their_definition(pair, aggressive, sentence_gain):
    random = np.random.default_rng(3)
    pool, table = naive.random_pool(random, sentences=15, whole=False, dense=2)
    task, rule = task_of(pool, 0.1 * random.normal(size=4)), online.Rule(*pair, 0.02, aggressive)
    *_, found = online.epochs(task, task.start.weights, rule, sentence_gain, 3)

    weights = task.start.weights
    document = 1000 * task.current
    path = []
    order = np.random.default_rng(0)
    for sentence in np.concatenate([order.permutation(15) for _ in range(3)]):
        rows = slice(*pool.starts[sentence : sentence + 2])
        scores = table[rows] @ weights
        if sentence_gain:
            gains = task.gains(sentence_gain)[rows]
        else:
            gains = 1000 * task.corpus_scale * pool.scorer.gains(pool.statistics[rows] + document)
        kinds = [
            *map(np.argmax, (scores, scores + gains, scores - gains)),
            np.lexsort((scores, gains))[-1],
        ]
        toward, away = (kinds[kind] for kind in pair)
        if gains[toward] > gains[away]:
            difference = (table[rows][toward] - table[rows][away]) / pool.spreads
            loss = gains[toward] - gains[away] - scores[toward] + scores[away]
            step = np.clip(loss / (difference @ difference), 0, 0.02) if aggressive else 0.02
            weights = weights + step * difference / pool.spreads
        document = 0.999 * document + pool.statistics[rows][kinds[0]]
        path.append(weights)
    converged = np.array_equal(path[-16], path[-1])
    assert found == pytest.approx(path[-1] if converged else np.mean(path, axis=0))
    assert found != pytest.approx(task.start.weights)


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_pro_pairs(sampling):
    gains = np.random.default_rng(4).random((30, 40))
    pool = hopefear.Pool.from_arrays(np.zeros((30, 40, 1)), gains)
    better, worse = hopefear.pro_pairs(pool, sampling=sampling).T
    differences = gains.ravel()[better] - gains.ravel()[worse]
    assert np.bincount(better // 40).tolist() == [50] * 30
    assert len(set(zip(better, worse))) == len(better)
    assert (better // 40 == worse // 40).all()
    assert differences.min() > 0
    # The threshold is half of the gains' spread, 0.29; two uniform gains differ by 1/3 on average.
    assert (differences.min() > 0.13) == (sampling != "select-all-random-accept")
    assert (differences.mean() > 0.7) == ("random" not in sampling)


def test_pro_monsters(cli, write):
    lines = [("a b c x", 1, 0), ("a b c d", 0, 1), ("x " * 500, 500, -500)]
    write("list", *(f"0 ||| {text} ||| f= {f} g= {g} k= 1 ||| 0" for text, f, g in lines))
    write("ref", "a b c d")
    tuning = cli("tune list --ref ref --method pro -o weights --json").json
    assert (tuning["score"], tuning["length_ratio"]) == (100, 1)
    assert cli("rerank list --weights weights").out == "a b c d\n"
    pool = hopefear.tune("list", "ref").pool
    assert 2 not in hopefear.pro_pairs(pool)
    assert 2 in hopefear.pro_pairs(pool, max_length_difference=np.inf)


def test_pro_recovers_a_thousand_weights():
    random = np.random.default_rng(5)
    features, truth = random.uniform(0, 500, (500, 100, 1000)), random.uniform(-1, 1, 1000)
    pool = hopefear.Pool.from_arrays(features, features @ truth)
    found = pool.vector(hopefear.tune(pool, method="pro", init=np.zeros(1000)).weights)
    assert found @ truth / np.linalg.norm(found) / np.linalg.norm(truth) > 0.95


@each_learner
@pytest.mark.parametrize("metric", ["bleu", "wer"])
def test_learners_recover_from_a_reversed_start(generated, learner, metric):
    reversed_start = {"translation": -1, "language": -0.05, "length": -1, "noise": 0}
    best = tune(generated, method="mert", metric=metric, restarts=2).score
    tuning = tune(generated, metric=metric, init=reversed_start, **learner)
    assert (tuning.score - tuning.start.score) / (best - tuning.start.score) > 0.85
    assert tuning.history[0] == tuning.start.score


@each_learner
def test_held_weights_hold_at_any_scale(generated, learner):
    small, large = (
        tune(generated, fix={"translation": value}, **learner) for value in (2.0**-9, 2.0**9)
    )
    assert (small.weights["translation"], large.weights["translation"]) == (2.0**-9, 2.0**9)
    assert small.score == large.score == pytest.approx(tune(generated, **learner).score, abs=1)


@pytest.mark.parametrize("method", METHODS)
def test_a_plain_case_is_solved(method):
    lists = hopefear.generate_lists(20, 3, 0)._replace(
        candidates=[["A X C", "A B C", "A"]] * 20,
        references=["A B C"] * 20,
        features={"score": [[-1, -2, -3]] * 20, "lm": [[-1, 0, 0]] * 20},
    )
    assert tune(lists, add="words", metric="wer", method=method).score == 0


@pytest.mark.parametrize("method", METHODS)
def test_sparse_features_learn_what_dense_ones_do(method):
    random = np.random.default_rng(6)
    table = random.normal(size=(600, 6)) * (random.random((600, 6)) < 0.5)
    gains = table @ random.normal(size=6) + random.normal(size=600)
    pool = hopefear.Pool.from_arrays(table, gains.reshape(60, 10))
    dense, sparse = (
        hopefear.tune(
            replace(pool, features=naive.features_of(table, n)),
            method=method,
            init=dict.fromkeys(naive.features_of(table, n).names, 1),
        )
        for n in (6, 0)
    )
    assert sparse.score == pytest.approx(dense.score, abs=0.02)
    assert sparse.score > sparse.start.score + 0.3


@pytest.mark.parametrize("gain", SENTENCE_GAINS)
def test_any_learner_takes_any_sentence_gain(generated, gain):
    for method in METHODS:
        tuning = tune(
            generated,
            method=method,
            sentence_gain=gain,
            **{"restarts": 0} if method == "mert" else {},
        )
        assert tuning.score > tuning.start.score + 5


def test_settings_are_checked(generated):
    with pytest.raises(hopefear.InputError, match="variant of BLEU"):
        tune(generated, method="pro", metric="wer", sentence_gain="grounded")
    with pytest.warns(hopefear.InputWarning, match="`restarts` has no effect on method=.mira"):
        tune(generated, method="mira", restarts=3)
    with pytest.raises(TypeError, match="restart"):
        tune(generated, restart=3)


def test_the_public_line_search_finds_the_best_plateau():
    pool = hopefear.Pool.from_arrays({"a": [[0, -1, -3]], "b": [[0, 1, 2]]}, [[1, 5, 2]])
    search = hopefear.line_search(pool, {"a": 1}, "b")
    assert list(pairwise(search.edges)) == [(-np.inf, 1), (1, 2), (2, np.inf)]
    assert (search.scores.tolist(), search.weights.tolist(), search.score) == (
        [1, 5, 2],
        [1, 1.5],
        5,
    )


@pytest.fixture(scope="module")
def multi30k(data):
    folder = data / "multi30k"
    start = hopefear.read_weights(folder / "nbest/start.weights")
    lists = sorted(folder.glob("nbest/dev.*"))
    return hopefear.tune(lists, folder / "dev.en.xz", tokenize="none", method="mira").pool, start


@each_learner
def test_real_lists_from_reversed_signs(multi30k, learner):
    pool, start = multi30k
    tuning = hopefear.tune(pool, init={name: -value for name, value in start.items()}, **learner)
    assert tuning.start.score < 32
    assert tuning.score >= 38
    if learner == {"method": "pro"}:
        assert tuning.tuned.length_ratio > 0.99

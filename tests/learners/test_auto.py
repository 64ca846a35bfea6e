import numpy as np
import pytest
from naive import tune

import hopefear
from hopefear.learners.top_pairs import MAX_FEATURES

pytestmark = pytest.mark.filterwarnings("ignore:the tuned weights do worse")


def trial(seed, planted):
    """Gains on a scale of 100. The best weights gain `planted` points over choosing blindly."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(400, 10, 5))
    # The highest of ten normal draws averages 1.539.
    gains = 40 + planted / 1.539 * features[..., 0] + 6 * random.normal(size=(400, 10))
    return hopefear.tune(hopefear.Pool.from_arrays(features, gains), seed=seed, threads=1)


def test_noise_is_seldom_called_a_gain_and_a_real_gain_is_found():
    """benchmarks/claims.py runs more of each."""
    assert sum(trial(seed, planted=0).significant for seed in range(20)) <= 2
    found = [trial(seed, planted=2) for seed in range(20)]
    assert sum(each.significant for each in found) >= 18
    assert np.mean([each.gain.value for each in found]) == pytest.approx(2, abs=0.4)


def test_the_verdict_is_plain(generated):
    assert "No gain over the start" in str(trial(0, planted=0))
    assert "Tuning helps" in str(tune(generated))


def test_memorising_earns_nothing_on_held_out_sentences():
    random = np.random.default_rng(0)
    pool = hopefear.Pool.from_arrays(random.normal(size=(60, 5, 300)), random.normal(size=(60, 5)))
    tuning = hopefear.tune(pool, init=np.ones(300))
    assert tuning.score > tuning.start.score + 0.3
    assert not tuning.significant


@pytest.mark.parametrize("factor", [1000, -0.003])
def test_rescaling_a_feature_changes_no_choice(generated, factor):
    scaled = generated.features | {"language": factor * generated.features["language"]}
    choices = [
        hopefear.rerank(generated.candidates, tune(generated, features=own).weights, features=own)
        for own in (generated.features, scaled)
    ]
    assert choices[0] == choices[1]


def test_seeds_resample_and_threads_do_not(generated):
    one, many, other = (
        tune(generated, threads=n, seed=seed) for n, seed in [(1, 0), (3, 0), (1, 1)]
    )
    assert one.as_dict() == many.as_dict()
    assert one.weights != other.weights


def test_three_sentences():
    tuning = tune(hopefear.generate_lists(sentences=3, size=10, seed=0))
    assert tuning.score > tuning.start.score
    assert tuning.gain is None
    assert "cannot be estimated" in str(tuning)


def test_a_rare_feature_that_marks_good_candidates_prevails_over_noise():
    random = np.random.default_rng(0)
    features, gains = random.normal(size=(300, 10, 5)), random.normal(size=(300, 10))
    features[..., 0] = 0
    features[:20, 3, 0], gains[:20, 3] = 1, 4
    pool = hopefear.Pool.from_arrays(features, gains)
    weights = hopefear.tune(pool, init=np.eye(5)[1]).weights
    assert (pool.choose(pool.vector(weights))[:20] % 10 == 3).all()


@pytest.mark.parametrize("width", [MAX_FEATURES, MAX_FEATURES + 1])
def test_many_features_are_learnt_on_either_side_of_the_limit_for_pairs(width):
    random = np.random.default_rng(0)
    features, hidden = random.normal(size=(200, 5, width)), random.normal(size=width)
    pool = hopefear.Pool.from_arrays(features, features @ hidden)
    weights = pool.vector(hopefear.tune(pool, repeats=1).weights)
    assert np.corrcoef(weights, hidden)[0, 1] > 0.95

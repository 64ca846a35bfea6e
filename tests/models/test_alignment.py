"""Word alignment: the models against enumeration, and the command against awkward input."""

import gzip
import math
from itertools import pairwise, product

import numpy as np
import pytest

from hopefear.api.align import align
from hopefear.errors import InputError
from hopefear.models.alignment import aligner, hmm
from hopefear.models.alignment.diagonal import MOMENTS, diagonal_posteriors, next_tension
from hopefear.models.alignment.links import pharaoh_blocks, read_pharaoh
from hopefear.models.alignment.symmetrize import HEURISTICS, symmetrize
from hopefear.models.word_pairs import WordPairs, words_of
from hopefear.options.alignment import AlignerOptions
from hopefear.runtime.kernel import kernel
from hopefear.runtime.parallel import Workers
from hopefear.text.store import Texts
from hopefear.text.vocabulary import Corpus

# Only kernels can call these as they are.
DIAGONAL_POSTERIORS = kernel(diagonal_posteriors.py_func)
HMM_POSTERIORS = kernel(hmm.hmm_posteriors.py_func)
NULL = 0.2
SOURCE = ["das haus", "das buch", "ein buch", "ein haus"]
TARGET = ["the house", "the book", "a book", "a house"]


def corpus(lines):
    return Corpus.of(Texts.of(lines))


def pharaoh(rows):
    return [" ".join(f"{i}-{j}" for i, j in row) for row in rows]


def random_grid(rng, given, produced):
    """Emissions, in a workspace that longer sentences have left dirty."""
    return rng.uniform(0.01, 1, (produced + 3, given + 4)).astype(np.float32)


@pytest.mark.parametrize("tension", [0.0, 4.0])
def test_diagonal_model_matches_its_definition(tension):
    given, produced = 5, 7
    grid, moments = random_grid(np.random.default_rng(0), given, produced), np.zeros(MOMENTS)
    joint = grid[:produced, : given + 1].astype(float)
    for j in range(produced):
        prior = np.exp(-tension * abs(np.arange(1, given + 1) / given - (j + 1) / produced))
        joint[j] *= [NULL, *((1 - NULL) * prior / prior.sum())]
    DIAGONAL_POSTERIORS(grid, given, produced, tension, NULL, moments)
    assert grid[:produced, : given + 1] == pytest.approx(joint / joint.sum(1)[:, None], abs=1e-6)


def test_tension_converges_to_that_of_the_links():
    size, truth, tension = 12, 7.0, 4.0
    places = np.arange(size + 1) / size
    links = np.exp(-truth * abs(places - places[1:, None])) * (places > 0)
    links /= links.sum(1)[:, None]
    for _ in range(4):
        # These emissions cancel the prior, which leaves the posteriors at `links`.
        grid = (links * np.exp(tension * abs(places - places[1:, None]))).astype(np.float32)
        DIAGONAL_POSTERIORS(grid, size, size, tension, NULL, moments := np.zeros(MOMENTS))
        tension = next_tension(tension, moments)
    assert tension == pytest.approx(truth, abs=0.01)


def enumerated_hmm(emissions, given, jumps):
    """Sum over every alignment. Return the posteriors and the expected jumps."""
    end, rows = len(given) + 1, [0, *np.minimum(given + 1, len(jumps) - 1)]
    moves = np.zeros((end, end + 1, hmm.NEAR_JUMPS + 1))
    for start, stop in product(range(end), range(1, end + 1)):
        moves[start, stop, hmm.ANYWHERE] = jumps[rows[start], hmm.ANYWHERE] / end
        if abs(stop - start) <= hmm.REACH:
            jump = stop - start + hmm.REACH
            moves[start, stop, jump] = jumps[rows[start], jump]
    moves /= moves.sum((1, 2), keepdims=True)
    total, posteriors, counts = 0.0, np.zeros(emissions.shape), np.zeros(jumps.shape)
    for links in product(range(end), repeat=len(emissions)):
        path = list(pairwise([0, *filter(None, links), end]))
        weight = math.prod(moves[step].sum() for step in path) * math.prod(
            emissions[j, i] * (1 - NULL if i else NULL) for j, i in enumerate(links)
        )
        total += weight
        posteriors[range(len(links)), links] += weight
        for step in path:
            counts[rows[step[0]]] += weight * moves[step] / moves[step].sum()
    return posteriors / total, counts / total


def test_hmm_matches_enumeration():
    rng, trellis = np.random.default_rng(1), hmm.Trellis.for_sentences(18)
    jumps = rng.dirichlet(np.ones(hmm.JUMP_TABLE[1]), hmm.JUMP_TABLE[0]).astype(np.float32)
    for size, produced in [(18, 2), (1, 1), (3, 5), (10, 3), (1, 4), (7, 2)]:
        given = rng.integers(0, 1000, size, np.int32)
        grid, counts = random_grid(rng, size, produced), np.zeros(hmm.JUMP_TABLE)
        posteriors, expected = enumerated_hmm(
            grid[:produced, : size + 1].astype(float), given, jumps
        )
        HMM_POSTERIORS(grid, given, produced, jumps, NULL, trellis, counts)
        assert grid[:produced, : size + 1] == pytest.approx(posteriors, abs=1e-5)
        # Jumps from unlikely positions are left out.
        assert (counts <= expected + 1e-5).all()
        assert counts.sum() > 0.97 * expected.sum()


def test_word_pairs_sum_like_a_dense_table():
    rng, pairs, dense = np.random.default_rng(2), WordPairs(), np.zeros((2, 90, 90))
    for _ in range(3):
        words, weights = rng.integers(0, 90, (2, 3000), np.int32), rng.random((2, 3000), np.float32)
        pairs.add(*words, *weights)
        for table, values in zip(dense, weights):
            np.add.at(table, tuple(words), values)
    found = np.zeros_like(dense)
    for key, *weights in pairs.slots[pairs.slots["key"] != 0].tolist():
        found[:, *words_of.py_func(key)] = weights
    assert np.allclose(found, dense)
    assert len(pairs) == np.count_nonzero(dense[0])


def naive_symmetrize(forward, reverse, heuristic):
    union, links = forward | reverse, forward & reverse
    if heuristic in ("union", "intersection"):
        return union if heuristic == "union" else links

    def unlinked(i, j):
        return [all(i != other for other, _ in links), all(j != other for _, other in links)]

    steps = [(0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)]
    size = None
    while size != (size := len(links)):
        for j, i in product(range(9), range(9)):
            for di, dj in steps[: 8 if "diag" in heuristic else 4] if (i, j) in links else []:
                if (i + di, j + dj) in union and any(unlinked(i + di, j + dj)):
                    links.add((i + di, j + dj))
    for direction in (forward, reverse) if "final" in heuristic else ():
        for link in sorted(direction, key=lambda link: link[::-1]):
            if (all if heuristic.endswith("and") else any)(unlinked(*link)):
                links.add(link)
    return links


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_symmetrising_matches_its_definition(heuristic, monkeypatch):
    rng = np.random.default_rng(3)

    def directed():
        choices = (np.arange(rng.integers(0, 8)) + rng.integers(-2, 3)).clip(0)
        return {(max(0, i + rng.integers(-1, 1)), j) for j, i in enumerate(choices)}

    forward = [directed() for _ in range(300)]
    reverse = [{link[::-1] for link in directed()} for _ in range(300)]
    monkeypatch.setattr("hopefear.models.alignment.symmetrize._LINKS_PER_SHARD", 100)
    directions = (read_pharaoh(pharaoh(links)) for links in (forward, reverse))
    joined = symmetrize(*directions, heuristic, Workers())
    assert list(joined) == [sorted(naive_symmetrize(*x, heuristic)) for x in zip(forward, reverse)]


@pytest.fixture(scope="module")
def invented():
    """A language that inflects its words, swaps some neighbours and halves, and has a particle."""
    rng, sources, targets, truth = np.random.default_rng(4), [], [], []
    for _ in range(600):
        words = rng.zipf(1.2, rng.integers(3, 12)) % 400
        order = list(range(len(words)))
        for at in range(0, len(words) - 1, 2):
            if words[at] % 3 == 0:
                order[at : at + 2] = at + 1, at
        if rng.random() < 0.3:
            order = order[len(order) // 2 :] + order[: len(order) // 2]
        if rng.random() < 0.5:
            order.insert(rng.integers(len(order)), None)
        sources.append(" ".join(f"s{word:03}" for word in words))
        targets.append(
            " ".join("ka" if i is None else f"t{words[i]:03}{rng.integers(9)}" for i in order)
        )
        truth.append({(i, j) for j, i in enumerate(order) if i is not None})
    return sources, targets, truth


def error_rate(links, truth):
    right = sum(
        len(true_links & set(found)) for true_links, found in zip(truth, links, strict=True)
    )
    return 1 - 2 * right / (sum(map(len, truth)) + len(links.sources))


def test_each_model_improves_on_the_one_before(invented):
    sources, targets, truth = invented
    models = {"model1": {"diagonal_passes": 0, "hmm_passes": 0}, "diagonal": {"hmm_passes": 0}}
    models["hmm"] = {}
    found = {
        name: aligner.align_directions(
            corpus(sources), corpus(targets), AlignerOptions(**options), Workers()
        )
        for name, options in models.items()
    }
    joined = (found[model].links("grow-diag-final-and", 0, Workers()) for model in models)
    errors = [error_rate(links, truth) for links in joined]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.05
    assert error_rate(found["hmm"].links("posterior", 0.45, Workers()), truth) < 0.05
    for model in models:
        forward, reverse = (found[model].links(x, 0, Workers()) for x in ("forward", "reverse"))
        assert all(len({j for _, j in row}) == len(row) for row in forward)
        assert all(len({i for i, _ in row}) == len(row) for row in reverse)


@pytest.mark.parametrize("without", [{"stem": 0}, {"agreement": False}])
def test_stems_and_agreement_pay(invented, without):
    *text, truth = invented
    assert error_rate(align(*text), truth) < error_rate(align(*text, **without), truth)


def test_empty_sides_spoil_no_other_pair(invented):
    source, target = corpus(["", "s001", *invented[0]]), corpus(["t001", "", *invented[1]])
    directions = aligner.align_directions(source, target, AlignerOptions(), Workers())
    links = directions.links("grow-diag-final-and", 0, Workers())
    assert np.isfinite(directions.posteriors).all()
    assert error_rate(links, [set(), set(), *invented[2]]) < 0.05


def test_threads_change_nothing(invented, monkeypatch):
    monkeypatch.setattr(aligner, "_CELLS_PER_SHARD", 2000)
    one, three = (align(*invented[:2], threads=threads) for threads in (1, 3))
    assert list(one) == list(three)
    assert error_rate(one, invented[2]) < 0.05


def test_early_passes_over_parts_of_a_large_corpus_align_it_as_well(invented, monkeypatch):
    monkeypatch.setattr(aligner, "_CELLS_PER_SHARD", 2000)
    whole = align(*invented[:2])
    monkeypatch.setattr(aligner, "_CELLS_PER_EARLY_PASS", 12_000)
    in_parts = align(*invented[:2])
    assert list(in_parts) != list(whole)
    assert error_rate(in_parts, invented[2]) < error_rate(whole, invented[2]) + 0.02


def test_jumps_are_measured_in_the_order_of_the_target_and_within_pairs():
    links = read_pharaoh(["0-0 1-1 2-2", "9-0 0-1 1-2", "", "30-0"])
    assert [links.jump_that_covers(share) for share in (0.5, 1)] == [0, 10]
    assert read_pharaoh(["0-0"]).jump_that_covers(1) == 0


def test_long_lines_of_characters():
    rng = np.random.default_rng(5)
    sources = [" ".join(rng.choice(list("abcdefghij_"), 300)) for _ in range(20)]
    targets = [line.replace("a", "x y").replace("j", "i") for line in sources]
    for source, target, links in zip(sources, targets, align(sources, targets)):
        pairs = [source.split()[i] + target.split()[j] for i, j in links]
        assert len({i for i, _ in links}) > 295
        assert sum(x[0] == x[1] or x in ("ax", "ay", "ji") for x in pairs) > 0.97 * len(pairs)


def test_equal_spellings_link_in_a_single_pair():
    assert align(["Anna Bert Carl"], ["carl ￭anna bert￭"])[0] == [(0, 1), (1, 2), (2, 0)]


def test_pharaoh_round_trip_sorts_and_keeps_blank_lines():
    links = read_pharaoh(["", "12-3  0-1 0-1\r", "", "", "100-0", ""])
    assert b"".join(pharaoh_blocks(links)) == b"\n0-1 12-3\n\n\n100-0\n\n"
    assert (links[1], links[-2]) == ([(0, 1), (12, 3)], [(100, 0)])


def test_two_files_one_file_and_lists_agree(cli, write):
    write("de", *SOURCE)
    write("en", *TARGET)
    write("both", *(f"{source}||| {target}" for source, target in zip(SOURCE, TARGET)))
    assert cli("align de en").out == cli("align both").out == "0-0 1-1\n" * 4
    assert cli("align de en -o new/links.gz").out == ""
    with gzip.open("new/links.gz", "rt") as file:
        assert file.read().splitlines() == pharaoh(align(SOURCE, TARGET))


def test_empty_and_long_pairs_keep_their_lines(cli, write):
    write("de", SOURCE[0], "", "x " * 5000, *SOURCE[1:])
    write("en", TARGET[0], "lost", "y", *TARGET[1:])
    outcome = cli("align de en")
    assert outcome.out.splitlines() == ["0-0 1-1", "", "", *["0-0 1-1"] * 3]
    assert "empty side (line 2)" in outcome.err
    assert "1000 tokens (line 3)" in outcome.err


def test_saved_directions_symmetrise_to_the_same_links(cli, write, invented):
    write("src", *invented[0])
    write("tgt", *invented[1])
    for direction in ("forward", "reverse"):
        cli(f"align src tgt --symmetrize {direction} -o {direction}")
    joined = cli("align --forward forward --reverse reverse").out
    assert joined == cli("align src tgt").out
    assert joined != cli("align --forward forward --reverse reverse --symmetrize union").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("de short", ["de has 4 lines", "short has 1 line"]),
        ("blank blank", ["no usable"]),
        ("de", ["de, line 1", "|||"]),
        ("", ["--forward"]),
        ("de de -o de", ["overwrite"]),
        ("de de --symmetrize best", ["best", "grow-diag"]),
        ("de de --null 1", ["--null"]),
        ("de de --hmm-passes -1", ["--hmm-passes"]),
        ("--forward good", ["--reverse"]),
        ("--forward good --reverse bad", ["bad, line 3", "'1:1'"]),
        ("--forward good --reverse short", ["good has 4 lines", "short has 1 line"]),
        ("de de --forward good --reverse short", ["short has 1 line", "4 sentence pairs"]),
        ("de de --forward outside --reverse good", ["outside, line 2", "0-2"]),
    ],
)
def test_mistakes_are_named(cli, write, arguments, words):
    write("de", *SOURCE)
    write("blank", "", "")
    write("short", "0-0")
    write("good", *["0-0"] * 4)
    write("bad", "0-0", "", "1:1", "")
    write("outside", "0-0", "0-2", "", "")
    cli(f"align {arguments}").fails_naming(*words)


def test_some_model_must_be_trained():
    with pytest.raises(InputError, match="no model"):
        align(SOURCE, TARGET, model1_passes=0, diagonal_passes=0, hmm_passes=0)

"""Constraints that the package does not have, added from outside it."""

import numpy as np
import pytest
from systems import UNPRUNED, HieroSystem, PhraseSystem, sentences

import hopefear
from hopefear.search.constraints import Constraints, FixedSpan, SourceSentence, punctuation_walls
from hopefear.search.source import Sources
from hopefear.search.translations import Wanted, first_pass
from hopefear.text.store import Texts

NAIVE = {
    "small_model": lambda words: PhraseSystem(0).derivations(words, 6),
    "small_hiero": lambda words: HieroSystem(0).derivations(words),
}


@pytest.fixture(params=NAIVE)
def folder(request):
    return request.getfixturevalue(request.param)


def search(folder, lines, *constrainers, **options):
    """Every derivation of each line."""
    decoding = hopefear.load(folder, **UNPRUNED, **options).decoding
    sources = Sources.of(decoding.model, Texts.of(lines), decoding.search, constrainers)
    return list(first_pass(decoding, sources, Wanted(20_000, False, traces=True)).objects())


def always(**constraints):
    return lambda batch: [Constraints(**constraints)] * len(batch)


def protect_placeholders(batch):
    """Copy `%` and the token after it."""
    for sentence in batch:
        starts = [at for at, token in enumerate(sentence.tokens) if token == "%"]
        yield Constraints([FixedSpan(x, x + 2, sentence.originals[x : x + 2]) for x in starts])


def test_a_fixed_span_is_in_every_derivation_once(folder):
    lines = ["c", "a % a b", "% b c"]
    free, protected = search(folder, lines), search(folder, lines, protect_placeholders)
    assert protected[0] == free[0]
    for at, placeholder in ((1, "% a"), (2, "% b")):
        assert {each.text.count(placeholder) for each in protected[at]} == {1}
        assert 0 in {each.text.count(placeholder) for each in free[at]}


def test_the_earlier_constrainer_wins(folder):
    glossary = hopefear.load(folder, glossary={"a b": "long", "c": "term"}).glossary
    for constrainers, tokens in (
        ((protect_placeholders, glossary), {"%", "a", "term"}),
        ((glossary, protect_placeholders), {"%", "long", "term"}),
    ):
        (found,) = search(folder, ["% a b c"], *constrainers)
        assert {frozenset({*x.tokens} & {"%", "a", "long", "term"}) for x in found} == {
            frozenset(tokens)
        }


def test_nothing_is_reordered_across_a_wall(folder):
    def crosses(translation):
        sides = [source >= 2 for source, _ in sorted(translation.alignment, key=lambda x: x[1])]
        return sides != sorted(sides)

    lines = [f"q r {line} s" for line in ("a", "b", "c")] + [f"q {x} r s" for x in "abc"]
    free, walled = (search(folder, lines, *each) for each in ([], [always(walls=[2])]))
    assert any(crosses(each) for found in free for each in found)
    assert not any(crosses(each) for found in walled for each in found)
    for before, after in zip(free, walled):
        assert {(x.text, x.score) for x in after} <= {(x.text, x.score) for x in before}


@pytest.mark.parametrize(
    ("line", "walls"),
    [("a b , c d", {2, 3}), (", a b", set()), ("a , b", {2}), ("a b . ! c", {2, 3, 4})],
)
def test_punctuation_makes_walls_as_in_moses(line, walls):
    (found,) = punctuation_walls([SourceSentence(line, line.split(), line.split(), {})])
    assert {*found.walls} == walls


@pytest.mark.parametrize("name", NAIVE)
def test_only_the_sentences_with_a_target_are_forced(name, request):
    lines = sentences(2, 6, 3)
    naive = [NAIVE[name](line.split()) for line in lines]
    targets = [found[-1][1].split() if at % 2 else None for at, found in enumerate(naive)]
    lists = search(
        request.getfixturevalue(name), lines, lambda _: [Constraints(target=x) for x in targets]
    )
    for found, every, target in zip(lists, naive, targets):
        expected = [score for score, text in every if target in (None, text.split())]
        assert [each.score for each in found] == pytest.approx(expected, abs=1e-4)


def test_constraints_that_cannot_hold_are_errors(folder):
    for line in ("a", ""):
        with pytest.raises(hopefear.InputError, match="no derivation"):
            search(folder, [line], always(target=["never"]))
    with pytest.raises(ValueError, match="not a span"):
        search(folder, ["a", "b"], always(spans=[FixedSpan(0, 2, ["x"])]))


def random_structure(random, length):
    """Zones that nest, and ordered tokens, none of which closes a zone."""
    zones, waiting = [], []
    for at in range(length):
        if waiting and random.random() < 0.5:
            zones.append((waiting.pop(), at))
        elif random.random() < 0.5:
            waiting.append(at)
    closers = {closer for _, closer in zones}
    return zones, [at for at in range(length) if at not in closers and random.random() < 0.4]


def obeys(order, zones, ordered):
    """`order` lists the source tokens as they are translated."""
    enclosed = (order[order.index(a) : order.index(b) + 1] for a, b in zones)
    whole = (list(range(a, b + 1)) for a, b in zones)
    in_order = [at for at in order if at in ordered] == ordered
    return in_order and list(map(sorted, enclosed)) == list(whole)


@pytest.mark.parametrize("limit", [2, 3, 6])
def test_zones_and_order_leave_just_the_phrase_derivations_that_obey_them(small_model, limit):
    def order_of(translation):
        return [at for each in translation.tree.children for at in range(each.start, each.end)]

    random, refused = np.random.default_rng(limit), 0
    for _ in range(25):
        line = " ".join(random.choice(list("abqrs"), 5))
        zones, ordered = random_structure(random, 5)
        walls = always(walls=[x for x in range(1, 5) if random.random() < 0.1])
        (free,) = search(small_model, [line], walls, distortion_limit=limit)
        structure = always(zones=zones, ordered=ordered)
        (found,) = search(small_model, [line], walls, structure, distortion_limit=limit)
        allowed = [x for x in free if obeys(order_of(x), zones, ordered)]
        assert sorted(x.text for x in found) == sorted(x.text for x in allowed)
        refused += len(free) - len(allowed)
        # With no dead ends, even one hypothesis to a stack reaches the goal.
        decoding = hopefear.load(small_model, pop_limit=1, distortion_limit=limit).decoding
        sources = Sources.of(decoding.model, Texts.of([line]), decoding.search, [walls, structure])
        ((best,),) = first_pass(decoding, sources, Wanted(traces=True)).objects()
        assert obeys(order_of(best), zones, ordered)
    assert refused


def test_no_hiero_derivation_breaks_a_zone_or_an_order(small_hiero):
    random, broken = np.random.default_rng(0), 0
    for _ in range(60):
        words = random.choice(list("abc"), 5).tolist()
        marks = sorted(random.choice(5, 3, replace=False).tolist())
        for at in marks:
            words[at] = f"m{at}"
        zone = [marks[:2], marks[1:], marks[::2], []][random.integers(4)]
        structure = always(zones=[zone] * bool(zone), ordered=[] if zone else marks)
        (free,), (found,) = (search(small_hiero, [" ".join(words)], *x) for x in ([], [structure]))

        def is_kept(translation, zone=zone, marks=marks):
            order = [int(x[1]) for x in translation.tokens if x[0] == "m"]
            if not zone:
                return order == marks
            inside = [at for at in marks if zone[0] <= at <= zone[1]]
            return order[order.index(zone[0]) : order.index(zone[1]) + 1] == inside

        assert found
        assert all(map(is_kept, found))
        assert {x.text for x in found} <= {x.text for x in free}
        broken += not all(map(is_kept, free))
    assert broken

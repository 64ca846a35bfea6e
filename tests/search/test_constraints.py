"""Constraints that the package does not have, added from outside it."""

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
    (found,) = punctuation_walls([SourceSentence(line, line.split(), line.split())])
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

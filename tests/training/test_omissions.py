import gzip
import math

import pytest

import hopefear

pytestmark = pytest.mark.filterwarnings("ignore")
EAGER = {"Omissions0": 5.0}


def trained(folder, houses=1, **options):
    """The article is linked in 4 of its 24 pairs, and `old` is unlinked in too few."""
    rows = [(f"the cat{n}", f"kot{n}", "1-0") for n in range(20)]
    rows += [("the dog", "ten pes", "0-0 1-1"), ("old dog", "pes", "1-0")] * 4
    rows += [("house", "dom", "0-0")] * houses + [("old", "stary", "0-0")]
    sources, targets, links = map(list, zip(*rows))
    options |= {"tokenize": "none", "alignment": links, "method": "none", "exact_matches": False}
    hopefear.train(sources, targets, output=folder, **options)
    return hopefear.load(folder, weights=hopefear.load(folder).weights.updated(EAGER))


def test_a_word_that_is_often_unlinked_may_vanish_beside_any_other(tmp_path):
    translator = trained(tmp_path)
    best = translator.translate("the house")
    assert (best.text, best.alignment, best.unknown) == ("dom", [(1, 0)], [])
    alone = translator.translate("house").features
    added = {name: value - alone[name] for name, value in best.features.items()}
    assert added["Omissions0"] == added["UnlinkedWords0[0]"] == 1
    assert added["TranslationModel0[2]"] == pytest.approx(math.log(20 / 24), abs=1e-5)
    assert {x.text for x in translator.nbest("old house", 9)} == {"stary dom", "dom stary"}


def test_a_word_that_is_no_function_word_stays(tmp_path):
    assert "ten" in trained(tmp_path, houses=8000).translate("the house").tokens


def test_nothing_is_left_empty(tmp_path):
    sources = [*(f"the cat{n}" for n in "abcdefghijklmnopqrst"), *["the"] * 3]
    targets = [*(f"kot{n}" for n in "abcdefghijklmnopqrst"), *["ten"] * 3]
    options = {"method": "none", "exact_matches": False, "aligning": {"stem": 0}}
    hopefear.train(sources, targets, output=tmp_path, symmetrize="intersection", **options)
    translator = hopefear.load(tmp_path, weights=hopefear.load(tmp_path).weights.updated(EAGER))
    assert translator.translate("the zebra").text == "zebra"
    for line in ("the", "zebra <b>the</b>", 'zebra "the"'):
        assert all("ten" in each.text for each in translator.nbest(line, 9))


def test_moses_gets_no_empty_phrases(tmp_path):
    trained(tmp_path / "model", export=tmp_path / "moses")
    with gzip.open(tmp_path / "moses/phrase-table.gz", "rt") as file:
        targets = [line.split("|||")[1].strip() for line in file if line.startswith("the |||")]
    assert targets == ["ten"]


def test_pieces_are_counted_where_a_sign_is_a_letter(tmp_path):
    sources = [f"word{x}" for x in "abcdefghijklmnopqrstuvwxyz"]
    for sign, pieces in (("+", 4), ("i", None)):
        targets = [f"{x[-1]}{sign}k{sign}ya" for x in sources]
        hopefear.train(sources, targets, output=tmp_path, method="none", exact_matches=False)
        best = hopefear.load(tmp_path).translate(sources[0])
        assert (best.text, best.features.get("WordPieces0")) == (targets[0], pieces)

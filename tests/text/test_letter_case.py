import pytest

from hopefear.text.letter_case import has_dotted_i, in_capitals, lowered, title_letter


def test_a_turkish_name_does_not_make_a_text_turkish():
    assert has_dotted_i("Kapı açık, içeri gir")
    assert not has_dotted_i("İzmir " + "is big in winter " * 9)
    assert not has_dotted_i("")


@pytest.mark.parametrize(
    ("small", "capitals", "dotted_i"), [("ışık için", "IŞIK İÇİN", True), ("it", "IT", False)]
)
def test_each_i_keeps_its_partner(small, capitals, dotted_i):
    assert (lowered(capitals, dotted_i), in_capitals(small, dotted_i)) == (small, capitals)
    assert [title_letter(x, dotted_i) for x in small] == list(capitals)


def test_a_foreign_capital_gains_no_second_dot():
    assert lowered("İzmir", dotted_i=False) == "izmir"

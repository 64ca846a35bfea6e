"""What training learns of capitals, accelerators and inline codes."""

import pytest

import hopefear
from hopefear.models.folder import load_model
from hopefear.text.store import Texts

pytestmark = pytest.mark.filterwarnings("ignore")


def trained(folder, *corpus):
    hopefear.train(*corpus, output=folder, method="none", exact_matches=False)
    return hopefear.load(folder)


def test_the_source_alone_decides_a_lines_first_letter(tmp_path):
    pairs = [("A cat", "ein Kater")] * 3 + [
        ("A dog", "Ein Hund"),
        ("See a dog", "Sieh ein Tier"),
    ] * 4
    translator = trained(tmp_path, *zip(*pairs))
    assert translator.translate("A cat").text == "Ein Kater"
    assert "▁lower" not in load_model(tmp_path).target_vocabulary
    # A rule from inside a line may still bring the token.
    tokens, source = Texts.of(["( ▁lower ▁lower ein usw ￭. ▁lower und"]), Texts.of(["A"])
    assert list(translator.model.target_text.decode(tokens, source)) == ["( Ein usw. und"]


def test_an_accelerator_within_a_word_is_learnt_and_written(tmp_path):
    pairs = [("Show hi_dden", "Zeige _versteckte"), ("Show", "Zeige"), ("hidden", "versteckte")]
    translator = trained(tmp_path, *zip(*pairs * 3))
    assert "▁code1" not in translator.model.source_vocabulary
    assert translator.translate("Show hidd_en").text == "Z_eige versteckte"


def test_rules_learn_where_inline_codes_go(tmp_path):
    unit = (
        '<trans-unit id="{0}"><source>open <x id="7"/></source><target><x id="7"/> öffnen</target>'
    )
    units = "".join(unit.format(at) + "</trans-unit>" for at in range(5))
    memory = tmp_path / "memory.xlf"
    memory.write_text(f'<xliff version="1.2"><file><body>{units}</body></file></xliff>')
    translator = trained(tmp_path / "model", memory)
    assert translator.translate('open <x id="1"/>').text == '<x id="1"/> öffnen'

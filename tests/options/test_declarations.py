"""One declaration gives a flag, a keyword, their help and their messages."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
from samples import SOURCE, TARGET, model_files

import hopefear
from hopefear.cli.commands import COMMANDS
from hopefear.learners.mira import UPDATES
from hopefear.learners.pro import SAMPLINGS
from hopefear.lists.readers import FORMATS
from hopefear.metrics.gains import BLEU_VARIANTS
from hopefear.metrics.metric import METRICS
from hopefear.options.declaring import declared
from hopefear.options.scoring import RANKING_METRICS
from hopefear.options.tuning import TuneArguments

VERBS = {name: name for name in COMMANDS if name not in ("weights", "demo", "compile")}
VERBS |= {"import": "import_system", "translate": "load"}
LISTS = [["a", "b"]], ["a"]


@pytest.mark.parametrize("command", VERBS)
def test_a_verb_shows_the_options_of_its_command_and_no_others(command):
    parameters = inspect.signature(getattr(hopefear, VERBS[command])).parameters
    assert parameters.keys() == declared(COMMANDS[command].options()[0]).keys()
    assert inspect.Parameter.VAR_KEYWORD not in {each.kind for each in parameters.values()}


@pytest.mark.parametrize("name", ["winners_under", "ignore", "scoring", "pool", "cluster", "given"])
def test_the_engine_s_fields_are_no_options(name):
    with pytest.raises(TypeError, match=f"tune.*unexpected keyword argument '{name}'"):
        hopefear.tune(*LISTS, **{name: None})


def test_listed_choices_are_those_that_the_engine_has():
    choices = {name: set(each.option.choices) for name, each in declared(TuneArguments).items()}
    assert choices["update"] == set(UPDATES)
    assert choices["sampling"] == set(SAMPLINGS)
    assert choices["sentence_gain"] == {"document", "sentence", *BLEU_VARIANTS}
    assert choices["metric"] == {*METRICS, *RANKING_METRICS, "FILE.py:FUNCTION"}
    assert choices["format"] == set(FORMATS) - {"jsonl"}


def test_no_help_text_repeats_a_default():
    kinds = (kind for command in COMMANDS.values() for kind in command.options())
    helps = {each.option.help for kind in kinds for each in declared(kind).values()}
    assert [text for text in helps if re.search(r"default[:)]", text)] == []


def test_no_command_s_help_imports_numpy():
    code = (
        "import sys; from hopefear.cli.main import COMMANDS, parser_for; "
        "parser_for(COMMANDS).format_help(); sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("flags", "by_flag", "keywords", "by_keyword"),
    [
        ("--per-sentence 0", "--per-sentence must", {"per_sentence": 0}, "`per_sentence` must"),
        ("--rounds 2", "--rounds goes with --model", {"rounds": 2}, "`rounds` goes with `model`"),
        ("--fix f", "--fix f needs a value", {"fix": "f"}, "`fix` f needs a value"),
        ("--features g", "no feature g", {"fields": "g"}, "no feature g"),
        ("--gain f", "(--ref)", {"gain": "f"}, "(`references`)"),
    ],
)
def test_messages_name_an_option_as_it_was_given(cli, write, flags, by_flag, keywords, by_keyword):
    write("list", "0 ||| a ||| f= 1 ||| 0", "0 ||| b ||| f= 2 ||| 0")
    write("ref", "a")
    cli(f"tune list --ref ref {flags}").fails_naming(by_flag)
    with pytest.raises(hopefear.InputError, match=re.escape(by_keyword)):
        hopefear.tune("list", "ref", **keywords)


def test_remedies_are_keywords_with_their_values_and_users_text_stays(write):
    write("list", "0 ||| a ||| f= nan ||| 0")
    with pytest.raises(hopefear.InputError, match="pass missing='worst'"):
        hopefear.rerank("list", {"f": 1})
    with pytest.warns(hopefear.InputWarning, match="see lowercase=True"):
        hopefear.score(["a b"], ["A B"], metric="wer")
    write("list", "0 ||| a ||| f= 1 ||| 0", "try --missing worst")
    with pytest.raises(hopefear.InputError, match="found 'try --missing worst'"):
        hopefear.rerank("list", {"f": 1})
    command = "echo no --seed >&2; false --rounds {weights}"
    with pytest.raises(hopefear.InputError, match=r"saying .no --seed.*false --rounds"):
        hopefear.tune(None, ["a"], decoder=command, init={"f": 1}, output="w")


@pytest.mark.filterwarnings("ignore::hopefear.InputWarning")
def test_word_group_is_a_keyword_as_it_is_a_flag(cli, write):
    corpus = write("c.de", *SOURCE[:40]), write("c.en", *TARGET[:40])
    group = write("dogs.de", "hund"), write("dogs.en", "dog")
    cli("train c.de c.en --method none -o flag --word-group dogs.de dogs.en")
    for name, given in {"pair": group, "pairs": [group]}.items():
        hopefear.train(*corpus, output=name, method="none", word_group=given)
        assert model_files(Path(name)) == model_files(Path("flag"))
    assert any("Dogs" in name for name in hopefear.load("pair").weights)

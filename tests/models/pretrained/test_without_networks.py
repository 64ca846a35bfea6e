"""The parts of pretrained features that need no PyTorch."""

import random
import re
from pathlib import Path

import pytest

import hopefear
from hopefear.models.pretrained import scorer
from hopefear.models.pretrained.cache import Cache
from hopefear.models.pretrained.networks.prefix_tree import PrefixTree, in_trees
from hopefear.models.pretrained.spec import Spec


def test_names_survive_writing():
    name = "hf:org/model@v1,prompt=Say, in German: {source} = ,case=lower"
    spec = Spec.parse(name)
    assert spec == Spec("org/model", "v1", "Say, in German: {source} = ", "lower")
    assert str(spec) == name


@pytest.mark.parametrize(
    ("name", "message"),
    [("hf:", "no model"), ("hf:m,cas=lower", "'cas'.*case"), ("hf:m,case=up", "'up'.*lower")],
)
def test_bad_names(name, message):
    with pytest.raises(hopefear.InputError, match=message):
        Spec.parse(name)


def test_without_the_extra_the_message_names_it(cli, write, monkeypatch):
    monkeypatch.setattr(scorer, "find_spec", lambda _: None)
    write("list", "0 ||| a ||| f= 1 ||| 0")
    cli("export list --feature lm=hf:gpt2").fails_naming('pip install "hopefear[neural]"')


def test_sources_without_a_model_are_refused(cli, write):
    write("list", "0 ||| a ||| f= 1 ||| 0"), write("text", "a")
    cli("tune list --ref text --source text").fails_naming("--source", "hf:MODEL")


@pytest.mark.parametrize("output", ["m/config.json", "scores"])
def test_neither_a_model_nor_the_feature_after_it_is_overwritten(cli, write, output):
    write("list", "0 ||| a ||| f= 1 ||| 0"), write("ref", "a")
    write("m/config.json", "{}"), write("scores", "1")
    command = "tune list --ref ref --feature x=hf:m,case=lower --feature y=scores -o"
    cli(command, output).fails_naming("would overwrite an input")


def test_only_the_networks_import_pytorch():
    package = Path(hopefear.__file__).parent
    imports = re.compile(r"^\s*(import|from) (torch|transformers)\b", re.MULTILINE)
    found = (x for x in package.rglob("*.py") if imports.search(x.read_text("utf-8")))
    assert {x.name for x in found if x.parent.name not in ("networks", "neural")} == {
        "torch_settings.py"
    }


@pytest.mark.parametrize("seed", range(20))
def test_prefix_trees(seed):
    draw = random.Random(seed)
    sequences = [tuple(draw.choices(range(3), k=draw.randint(1, 8))) for _ in range(30)]
    groups = list(in_trees(sequences, 20))
    assert sorted(at for group in groups for at in group) == list(range(30))
    for group in groups:
        members = [sequences[at] for at in group]
        tree = PrefixTree.of(members)
        prefixes = {x[:end] for x in members for end in range(1, len(x) + 1)}
        assert len(tree.tokens) == len(prefixes) <= 40
        for sequence, path in zip(members, tree.paths, strict=True):
            assert tuple(tree.tokens[node] for node in path) == sequence
            for depth, node in enumerate(path):
                assert tree.depths[node] == depth
                assert [x for x in range(node + 1) if node < tree.ends[x]] == path[: depth + 1]


def test_the_cache_keeps_values_and_survives_damage(write, monkeypatch):
    monkeypatch.setenv("HOPEFEAR_CACHE", "cache")
    pairs = {b"%d" % at: at / 7 for at in range(2000)}
    Cache("m").put(pairs.items())
    assert Cache("m").get([*pairs, b"new"]) == pairs
    cache = Cache("m")
    cache.path.write_text("damaged" * 100)
    with pytest.warns(hopefear.InputWarning, match="m.sqlite.*delete it"):
        assert cache.get(list(pairs)) == {}
    cache.put(pairs.items())

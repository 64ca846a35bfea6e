"""Small inputs and helpers that several test files share."""

import json
import re
import time
from pathlib import Path

import numpy as np

import hopefear

TMX = """<?xml version="1.0" encoding="{}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="de"/><body>
<tu><prop type="x">note</prop>
  <tuv xml:lang="EN-US"><seg>a <bpt i="1">&lt;b></bpt>red<ept i="1">&lt;/b></ept> door</seg></tuv>
  <tuv xml:lang="de-DE"><seg>eine <hi>rote</hi><ph>&lt;br/></ph>Tür</seg></tuv></tu>
<tu><tuv lang="de-de"><seg>Hund &amp;<!-- x -->
    Katze</seg></tuv><tuv lang="en-us"><seg>dog &amp; cat</seg></tuv></tu>
</body></tmx>"""
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="de" target-language="en"><header/><body>
<trans-unit id="1"><source>eine rote Tür Hund &amp; Katze</source>
  <seg-source><mrk mtype="seg" mid="1">eine <g id="1">rote</g> Tür</mrk>
    <mrk mtype="seg" mid="2">Hund &amp; Katze</mrk></seg-source>
  <target><mrk mtype="seg" mid="2">dog &amp; cat</mrk>
    <mrk mtype="seg" mid="1">a red<x id="1"/>door</mrk></target>
  <alt-trans><source>alt</source><target>old</target></alt-trans></trans-unit>
<trans-unit id="2"><source>neu</source><target state="new">neu</target></trans-unit>
<group translate="no"><trans-unit id="3"><source>a</source><target>a</target></trans-unit></group>
<trans-unit id="4"><source>offen</source></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" trgLang="en">
<file id="f"><unit id="1">
<segment><source>eine <pc id="1">rote</pc> Tür</source><target>a red door</target></segment>
<ignorable><source> </source></ignorable>
<segment><source>Hund &amp; Katze<ph id="2"/></source><target>dog &amp; cat</target></segment>
</unit></file></xliff>"""
PO = r"""# A comment
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\n"

#, fuzzy
msgid "unsicher"
msgstr "wrong"

msgid "offen"
msgstr ""

msgctxt "menu"
msgid "eine rote "
"Tür"
msgid_plural "Hund & Katze"
msgstr[0] "a red\ndoor"
msgstr[1] "dog & cat"

#~ msgid "alt"
#~ msgstr "old"
"""
NOUNS = {"hund": "dog", "katze": "cat", "haus": "house", "garten": "garden", "café": "café"}
NOUNS |= {"[X]": "[X]", "a|b": "|||", "vogel": "bird", "kind": "child", "baum": "tree"}
VERBS = {"sieht": "sees", "malt": "paints", "kennt": "knows", "sucht": "seeks"}
COLOURS = {"rot": "red", "blau": "blue", "gelb": "yellow", "alt": "old", "klein": "small"}


def corpus(size, seed=0):
    """Adjectives follow their nouns in the source, and precede them in the target."""
    random, pairs = np.random.default_rng(seed), []
    for _ in range(size):
        one, other, verb, colour = (random.choice(list(x)) for x in (NOUNS, NOUNS, VERBS, COLOURS))
        colours = [colour] * random.integers(2)
        source = ["Der", one, verb, "den", other, *colours]
        target = ["The", NOUNS[one], VERBS[verb], "a", *map(COLOURS.get, colours), NOUNS[other]]
        pairs.append((" ".join(source) + ".", " ".join(target) + "."))
    return tuple(map(list, zip(*pairs)))


SOURCE, TARGET = corpus(300)
TEST = corpus(30, seed=1)


def model_files(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    arrays = folder / f"arrays.{manifest['generation']}"
    return {x.name: x.read_bytes() for x in [*arrays.iterdir(), folder / "weights.txt"]}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


LISTS = [
    f"{number} ||| {text} ||| f= {f} g= {g} ||| 0"
    for number in range(3)
    for text, f, g in [("a b c x", 1, 0), ("a b c d", 0, 1)]
]


def chat(text, scores):
    tokens = [{"token": "t", "logprob": x, "bytes": [116], "top_logprobs": []} for x in scores]
    message = {"role": "assistant", "content": text, "refusal": None}
    return {"message": message, "logprobs": {"content": tokens, "refusal": None}}


def batch_line(key, choices):
    choices = [
        x | {"index": at, "finish_reason": "stop", "stop_reason": at or None}
        for at, x in enumerate(choices)
    ]
    body = {"id": "c", "created": 17, "choices": choices, "usage": {"total_tokens": 9}}
    response = {"status_code": 200, "request_id": "r", "body": body}
    return {"id": f"batch_{key}", "custom_id": key, "response": response, "error": None}


def pairs_of(corpus):
    return list(zip(corpus.source, corpus.target))


ARPA = [
    "\\data\\",
    "ngram 1=4",
    "\\1-grams:",
    "-1 <s>",
    "-1 </s>",
    "-2 <unk>",
    "-0.5 of",
    "\\end\\",
]
RULES = [
    "[X] ||| [X,1] de [X,2] ||| [X,2] of [X,1] ||| 1 0 ||| 1-1",
    "[X] ||| a ||| A ( ||| 0 2 ||| 0-0",
    "[X] ||| b c ||| B ||| 0 3 ||| 0-0 1-0",
]


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


NOISY = [x.replace("sees", "looks at") if at % 3 else x for at, x in enumerate(TARGET[:40])]
DEV = [side[:6] for side in TEST]


def train_stored(folder, **options):
    """As the models and checkpoints in `stored` were trained."""
    return hopefear.train(SOURCE[:40], NOISY, output=folder, dev=DEV, rounds=1, **options)


def made_up_words(count, seed=0):
    """Distinct words of three syllables."""
    random, found = np.random.default_rng(seed), {}
    onsets, vowels = [*"bdlmnsvt", "ch", "x"], [*"aeioy", "ou"]
    while len(found) < count:
        syllables = (random.choice(onsets) + random.choice(vowels) for _ in range(3))
        found["".join(syllables)[random.choice([0, 0, 1]) :] + random.choice(["", "t"])] = None
    return [word for word in found if not word.startswith("h")]


def pronounced(word):
    """A last t is silent, and an s between vowels is voiced."""
    word = re.sub("(?<=[aeiouy])s", "z", word.removesuffix("t"))
    phones = {"ou": "uː", "ch": "t͡ʃ", "x": "k s", "y": "i"}
    return " ".join(phones.get(each, each) for each in re.findall("ou|ch|.", word))


def modernised(word):
    return re.sub("^v", "u", word).replace("y", "i").replace("x", "ks")

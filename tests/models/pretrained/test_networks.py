"""Each kind of network, against a loop over one text at a time."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import tiny_networks as tiny
from tiny_networks import ids, torch, transformers

from hopefear import InputError
from hopefear.models.pretrained import cache
from hopefear.models.pretrained.networks import causal, network
from hopefear.models.pretrained.scorer import PretrainedScorer
from hopefear.models.pretrained.spec import Spec
from hopefear.runtime.parallel import Workers

pytestmark = pytest.mark.usefixtures("write", "small_batches")
_random = random.Random(0)
# Few words, so that many share prefixes, are prefixes of others, or are empty.
TEXTS = [" ".join(_random.choices("abj", k=_random.randrange(9))) for _ in range(60)]
PROMPTS = [_random.choice(["c", "c d e", "f g h i c d e f g h"]) for _ in TEXTS]
PAIRS = list(zip(PROMPTS, TEXTS))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(network, "_TOKENS_PER_BATCH", {"cpu": 40, "cuda": 40})
    monkeypatch.setattr(network, "_PAIRS_AT_A_TIME", 25)
    monkeypatch.setattr(causal, "_WORDS_AT_A_TIME", 7)


def scorer(name="m"):
    return PretrainedScorer(Spec.parse(f"hf:{name}"), Workers(1), caches=False)


def close_to(values):
    assert np.std(values) > 0.002
    return pytest.approx(values, abs=1e-4)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        *((family, {}) for family in (*causal.SHARE_PREFIXES, "bloom", "gemma2")),
        ("mistral", {"sliding_window": 4}),
        ("gemma3_text", {"sliding_window": 4}),
        ("gemma3_text", {"final_logit_softcapping": 1.0}),
    ],
)
def test_causal_models(family, settings):
    model = tiny.build("m", family, **settings)
    # Some families bring a tokeniser of their own in place of ours.
    encode = transformers.AutoTokenizer.from_pretrained("m").encode
    tokens = [encode(text, add_special_tokens=False) for text in TEXTS]
    ours, expected = scorer(), [tiny.log_probability(model, [1], [*x, 2]) for x in tokens]
    assert ours(TEXTS) == close_to(expected)
    assert [ours([text])[0] for text in TEXTS[:5]] == close_to(expected[:5])


@pytest.mark.parametrize("family", ["llama", "bloom"])
@pytest.mark.parametrize(
    ("chat", "context"), [(None, "<s> {}"), (tiny.CHAT, "user {} </s> assistant")]
)
def test_a_prompt_is_given_but_not_scored(family, chat, context):
    model = tiny.build("m", family, chat=chat)
    expected = [tiny.log_probability(model, ids(context.format(x)), [*ids(y), 2]) for x, y in PAIRS]
    assert scorer()(TEXTS, PROMPTS) == close_to(expected)


def test_a_shared_prefix_is_computed_once():
    tiny.build("m")
    ours, read = scorer(), []
    ours.load().model.get_input_embeddings().register_forward_hook(
        lambda _, inputs, __: read.append(inputs[0].numel())
    )
    ours(["a b c d", "a b c e", "a b", "a b c d", "f"])
    assert read == [len(["<s>", *"abcdef"])]


@pytest.mark.parametrize("family", ["t5", "bart", "marian", "m2m_100"])
def test_sequence_to_sequence_models(family):
    model = tiny.build("m", family, "Seq2SeqLM")
    expected = [tiny.log_probability_given(model, [*ids(x), 2], [*ids(y), 2]) for x, y in PAIRS]
    assert scorer()(TEXTS, PROMPTS) == close_to(expected)


def test_marian_s_own_tokeniser_and_older_weights(write):
    sentencepiece = pytest.importorskip("sentencepiece")
    model = tiny.build("built", "marian", "Seq2SeqLM")
    model.config.save_pretrained("m")
    torch.save(model.state_dict(), "m/pytorch_model.bin")
    for side, letters in (("source", "cde"), ("target", "abj")):
        options = {"model_type": "word", "vocab_size": 6, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(letters), model_prefix=side, **options
        )
        Path(f"{side}.model").rename(f"m/{side}.spm")
    pieces = {x if x[0] == "<" else f"▁{x}": at for at, x in enumerate(tiny.WORDS)}
    write("m/vocab.json", json.dumps(pieces))
    expected = tiny.log_probability_given(model, ids("c d </s>"), ids("a j </s>"))
    assert scorer()(["a j"], ["c d"]) == pytest.approx([expected], abs=1e-4)


def test_a_multilingual_model_needs_its_languages():
    model = tiny.build("m", "m2m_100", "Seq2SeqLM", vocab_size=300)
    vocabulary = {x: at for at, x in enumerate([*tiny.WORDS, "▁"])}
    codes = ["deu_Latn", "eng_Latn"]
    transformers.NllbTokenizer(vocabulary, [], extra_special_tokens=codes).save_pretrained("m")
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        "m", src_lang=codes[0], tgt_lang=codes[1]
    )
    found = tokenizer("c d", text_target="a b")
    assert tokenizer.convert_ids_to_tokens([found.input_ids[0], found.labels[0]]) == codes
    expected = tiny.log_probability_given(model, found.input_ids, found.labels)
    ours = scorer("m,src_lang=deu_Latn,tgt_lang=eng_Latn")(["a b"], ["c d"])
    assert ours == pytest.approx([expected], abs=1e-4)
    for name in ("m", "m,src_lang=de,tgt_lang=eng_Latn"):
        with pytest.raises(InputError, match=r"multilingual.*src_lang"):
            scorer(name).load()


def test_cross_encoders():
    model = tiny.build("m", "bert", "SequenceClassification", num_labels=1)
    pairs = [([*ids(x), 2], [*ids(y), 2]) for x, y in PAIRS]
    expected = [
        tiny.outputs(model, x + y, token_type_ids=[0] * len(x) + [1] * len(y)).item()
        for x, y in pairs
    ]
    assert scorer()(TEXTS, PROMPTS) == close_to(expected)


@pytest.mark.parametrize("padding", [0, 2, None])
def test_reward_models_see_a_conversation(padding):
    settings = {"chat": tiny.CHAT, "num_labels": 1, "pad_token_id": padding}
    model = tiny.build("m", "llama", "SequenceClassification", **settings)
    chats = [ids(f"user {x} </s> assistant {y} </s>") for x, y in PAIRS]
    assert scorer()(TEXTS, PROMPTS) == close_to([tiny.outputs(model, x).item() for x in chats])


def test_labels():
    labels = dict(enumerate(["bad", "good", "dull"]))
    model = tiny.build("m", "bert", "SequenceClassification", id2label=labels)
    expected = [tiny.outputs(model, [*ids(x), 2]).log_softmax(0)[1].item() for x in TEXTS]
    assert scorer("m,label=good")(TEXTS) == close_to(expected)
    for name in ("m", "m,label=fine"):
        with pytest.raises(InputError, match="bad, good, dull"):
            scorer(name).load()


def test_a_text_is_cut_only_on_request():
    model = tiny.build("m", "bert", "SequenceClassification", max_position_embeddings=4)
    with pytest.raises(InputError, match=r"text 1 has 5 tokens.* takes 4.*truncate=yes"):
        scorer()(["a b c", "a b c d"])
    expected = tiny.outputs(model, ids("a b c </s>")).log_softmax(0)[1].item()
    assert scorer("m,truncate=yes")(["a b c", "a b c d"]) == pytest.approx([expected] * 2, abs=1e-5)


def test_the_callers_threads_are_left_as_they_were():
    tiny.build("m")
    before = torch.get_num_threads()
    PretrainedScorer(Spec.parse("hf:m"), Workers(before + 1))(["a"])
    assert torch.get_num_threads() == before


def edit_config(**changes):
    path = Path("m/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_code_that_comes_with_a_model_is_not_run(write):
    tiny.build("m")
    expected = scorer()(["a b"])
    write("m/own.py", "open('ran', 'w').close()")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(auto_map=classes, attn_implementation="of the author's own")
    assert scorer()(["a b"]) == expected
    edit_config(model_type="own")
    with pytest.raises(InputError, match=r"needs code of its own.*hopefear export"):
        scorer()(["a b"])
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: edit_config(n_layer=3), "lacks the weights"),
        (lambda: edit_config(n_embd=32), "cannot load"),
        (lambda: edit_config(architectures=["BertForMaskedLM"]), "BertForMaskedLM.*no score"),
        (lambda: Path("m/config.json").write_text("{"), "no readable config.json"),
        (lambda: Path("m/model.safetensors").write_text("cut"), "cannot load"),
        (lambda: Path("m/model.safetensors").unlink(), "cannot load"),
        (lambda: [x.unlink() for x in Path("m").glob("tokenizer*")], "no tokeniser"),
    ],
)
def test_a_model_that_is_not_whole_is_refused(damage, message):
    tiny.build("m")
    damage()
    with pytest.raises(InputError, match=message):
        scorer()(["a"])

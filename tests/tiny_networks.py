"""Random networks small enough to build in a test, and the plain way to score with them."""

import pytest

torch = pytest.importorskip("torch", reason="needs the neural extra")
transformers = pytest.importorskip("transformers", reason="needs the neural extra")
tokenizers = pytest.importorskip("tokenizers")

WORDS = ["<pad>", "<s>", "</s>", "<unk>", "user", "assistant", *"abcdefghij"]
CHAT = (
    "{% for x in messages %}{{ x.role }} {{ x.content }} </s> {% endfor %}"
    "{% if add_generation_prompt %}assistant{% endif %}"
)
_SIZES = {
    "vocab_size": len(WORDS), "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2,
    "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2,
}  # fmt: skip
_DECODER = {"intermediate_size": 16, "num_key_value_heads": 2, "head_dim": 8}
_BART = {
    "decoder_layers": 1, "decoder_attention_heads": 2, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16,
    "decoder_start_token_id": 2,
}  # fmt: skip
_FURTHER = {
    "gpt2": {}, "bloom": {}, "gptj": {"rotary_dim": 4}, "bert": {"intermediate_size": 16},
    "opt": {"ffn_dim": 16, "word_embed_proj_dim": 8}, "bart": _BART, "m2m_100": _BART,
    "marian": _BART, "t5": {"d_ff": 16, "d_kv": 8, "decoder_start_token_id": 0},
}  # fmt: skip


def build(folder, family="gpt2", head="CausalLM", chat=None, **settings):
    config = transformers.AutoConfig.for_model(
        family, **_SIZES | _FURTHER.get(family, _DECODER) | settings
    )
    torch.manual_seed(0)
    model = getattr(transformers, f"AutoModelFor{head}").from_config(config).eval()
    for each in model.parameters():
        if each.requires_grad:  # as they start, they would hardly heed their context
            each.data.normal_(std=0.5)
    model.save_pretrained(folder)
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({x: at for at, x in enumerate(WORDS)}, "<unk>")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    words.post_processor = tokenizers.processors.TemplateProcessing(
        single="$A </s>", pair="$A </s> $B:1 </s>:1", special_tokens=[("</s>", 2)]
    )
    names = ["input_ids", "attention_mask", *["token_type_ids"] * (family == "bert")]
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, model_input_names=names, chat_template=chat,
        pad_token="<pad>", bos_token="<s>", eos_token="</s>", unk_token="<unk>",
    ).save_pretrained(folder)  # fmt: skip
    return model


def ids(text):
    return [WORDS.index(word) for word in text.split()]


@torch.inference_mode()
def log_probability(model, context, tokens):
    logits = model(torch.tensor([context + tokens])).logits[0, len(context) - 1 : -1]
    return logits.log_softmax(1)[range(len(tokens)), tokens].sum().item()


@torch.inference_mode()
def log_probability_given(model, source, target):
    loss = model(input_ids=torch.tensor([source]), labels=torch.tensor([target])).loss
    return -loss.item() * len(target)


@torch.inference_mode()
def outputs(model, tokens, **more):
    return model(torch.tensor([tokens]), **{x: torch.tensor([y]) for x, y in more.items()}).logits[
        0
    ]

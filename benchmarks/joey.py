"""A small Transformer, trained with Joey NMT for a given CPU time."""

import json
import os

from harness import SCRATCH, run, shell

WIDTH, LAYERS, MERGES, BATCH = 128, 2, 5000, 2000
_TRIAL = 40  # updates
_SPLIT = """
import sys, sentencepiece
text = [line for path in sys.argv[3:] for line in open(path)]
size = int(sys.argv[2]) + len(set("".join(text)))
sentencepiece.SentencePieceTrainer.train(
    sentence_iterator=iter(text), model_prefix=sys.argv[1], model_type="bpe", vocab_size=size,
    character_coverage=1.0, normalization_rule_name="identity", minloglevel=2,
)
"""


def configuration(folder, updates):
    subwords = {"level": "bpe", "tokenizer_type": "sentencepiece", "max_length": 100}
    subwords["tokenizer_cfg"] = {"model_file": f"{folder}/pieces.model"}
    stack = {
        "type": "transformer", "num_layers": LAYERS, "num_heads": 4, "hidden_size": WIDTH,
        "ff_size": 4 * WIDTH, "dropout": 0.1, "layer_norm": "pre",
        "embeddings": {"embedding_dim": WIDTH, "scale": True, "dropout": 0.0},
    }  # fmt: skip
    data = {"train": f"{folder}/train", "dev": f"{folder}/dev", "dataset_type": "plain"}
    training = {
        "optimizer": "adamw", "adam_betas": [0.9, 0.98], "learning_rate": 0.004,
        "scheduling": "warmupinversesquareroot", "learning_rate_warmup": 300,
        "learning_rate_min": 0.00001, "label_smoothing": 0.1, "normalization": "tokens",
        "batch_size": BATCH, "batch_type": "token", "epochs": 1000, "updates": updates,
        "validation_freq": updates, "logging_freq": _TRIAL // 2, "early_stopping_metric": "ppl",
        "overwrite": True, "print_valid_sents": [],
    }  # fmt: skip
    settings = {
        "name": "peer", "joeynmt_version": "2.3.0", "model_dir": f"{folder}/model",
        "use_cuda": False, "training": training,
        "data": data | {side: subwords | {"lang": side} for side in ("src", "trg")},
        "testing": {"beam_size": 5, "beam_alpha": 1.0, "batch_size": 32, "max_output_length": 60},
        "model": {"initializer": "xavier_uniform", "tied_softmax": True}
        | {"encoder": stack, "decoder": stack},
    }  # fmt: skip
    (folder / "config.yaml").write_text(json.dumps(settings).replace("1e-05", "0.00001"))
    return folder / "config.yaml"


def _cpu_seconds():
    return os.times().children_user + os.times().children_system


def transformer(python, corpus, seconds):
    """Return the file of its translations of the test set, and the CPU seconds that it trained."""
    folder = SCRATCH / f"joey.{corpus.train[0].name}"
    folder.mkdir()
    for part in ("train", "dev"):
        for side, path in zip(("src", "trg"), getattr(corpus, part)):
            # It translates the development set at the end, which should not eat its time.
            lines = path.read_bytes().splitlines(keepends=True)[: 20 if part == "dev" else None]
            (folder / f"{part}.{side}").write_bytes(b"".join(lines))
    run([python, "-c", _SPLIT, folder / "pieces", MERGES, *corpus.train])
    joey = [python, "-m", "joeynmt"]
    settings = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1", "OMP_NUM_THREADS": "1"}

    def trained(updates):
        before = _cpu_seconds()
        run([*joey, "train", configuration(folder, updates), "-t"], environment=settings)
        return _cpu_seconds() - before

    short, longer = map(trained, (_TRIAL, 3 * _TRIAL))
    took = trained(_TRIAL * round(1 + 2 * (seconds - short) / (longer - short)))
    output = folder / "output"
    translating = shell(
        *joey, "translate", folder / "config.yaml", stdin=corpus.test[0], stdout=output
    )
    run(translating, environment=settings)
    return output, took

"""Print a language model's log-probability for each line of standard input.

    hopefear export NBEST | python examples/lm_scores.py > lm.txt

It needs `pip install torch transformers`. `--feature NAME=hf:MODEL` does this job faster; start
from this script for a model or a score that it does not cover.
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = sys.argv[1] if len(sys.argv) > 1 else "distilbert/distilgpt2"
TOKENS_PER_BATCH = 600

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME).eval()
edge = tokenizer.eos_token_id


def encoded(line):
    # Recognisers write one case and no punctuation; the model learnt from ordinary prose.
    return (edge, *tokenizer.encode(line.strip().capitalize() + "."))


@torch.inference_mode()
def log_probabilities(batch):
    tokens = torch.tensor(batch)
    logits = model(tokens[:, :-1]).logits
    chosen = logits.gather(2, tokens[:, 1:, None])[..., 0] - logits.logsumexp(2)
    return chosen.sum(1).tolist()


lines = [encoded(line) for line in sys.stdin]
by_length, scores = {}, {}
for line in dict.fromkeys(lines):
    by_length.setdefault(len(line), []).append(line)
for length, group in by_length.items():
    size = 1 + TOKENS_PER_BATCH // length
    for first in range(0, len(group), size):
        batch = group[first : first + size]
        scores.update(zip(batch, log_probabilities(batch)))
for line in lines:
    print(scores[line])

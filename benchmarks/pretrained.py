"""Score ESPnet's lists with a causal language model, against a plain Transformers loop.

The loop scores each distinct text once, in batches by length, and is tried at several batch sizes.
Both load the model before they are timed, and neither has a cache. It needs the neural extra.
"""

import time

import espnet
import torch
from harness import heading, parser, row
from transformers import AutoModelForCausalLM, AutoTokenizer

import hopefear

options = parser(__doc__)
options.add_argument("--model", default="distilbert/distilgpt2")
options.add_argument("--utterances", type=int, default=30, help="spread over dev-other")
options.add_argument("--batch-sizes", type=int, nargs="+", default=[4, 8, 16, 32])
options.add_argument("--cases", nargs="+", default=["keep"], choices=["keep", "lower"])
arguments = options.parse_args()

folder = espnet.sample(arguments.data, "dev_other", arguments.utterances)
tokenizer = AutoTokenizer.from_pretrained(arguments.model)
model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32).eval()
start, end = tokenizer.bos_token_id, tokenizer.eos_token_id


@torch.inference_mode()
def plain_loop(texts, size):
    distinct, scores = list(dict.fromkeys(texts)), {}
    encoded = tokenizer(distinct, add_special_tokens=False).input_ids
    pairs = sorted(zip(distinct, encoded), key=lambda pair: len(pair[1]))
    for first in range(0, len(pairs), size):
        batch, rows = zip(*pairs[first : first + size])
        width = len(rows[-1])
        tokens = torch.tensor([[start, *x, end, *[end] * (width - len(x))] for x in rows])
        mask = torch.tensor([[1] * (len(x) + 1) + [0] * (width - len(x)) for x in rows])
        logits = model(tokens[:, :-1], attention_mask=mask, use_cache=False).logits
        chosen = logits.log_softmax(2).gather(2, tokens[:, 1:, None])[..., 0]
        scores.update(zip(batch, (chosen.double() * mask).sum(1).tolist()))
    return scores


def timed(function, *values, **keywords):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*values, **keywords)
    return time.perf_counter() - wall, time.process_time() - cpu, result


print(f"{arguments.model}, {arguments.utterances} lists, {torch.get_num_threads()} threads")
heading("Case", "Scorer", "Seconds", "CPU seconds", "Times as fast", "By CPU", "Largest difference")
for case in arguments.cases:
    recased = str.lower if case == "lower" else str
    texts = list(map(recased, hopefear.export(folder)))
    name = f"hf:{arguments.model},case={case}"
    reranker = hopefear.Reranker({"score": 0, "lm": 1}, features={"lm": name})
    reranker.rerank(folder, top=10), plain_loop(texts[:16], 16)  # to warm up
    loops = {size: timed(plain_loop, texts, size) for size in arguments.batch_sizes}
    for size, (seconds, cpu, _) in loops.items():
        row(case, f"loop, batches of {size}", seconds, cpu, "", "", "")
    seconds, cpu, ours = timed(reranker.rerank, folder, top=10)
    best = min(loops.values(), key=lambda run: run[0])
    least_cpu = min(run[1] for run in loops.values())
    difference = max(abs(x - best[2][recased(text)]) for text, x in zip(ours, ours.totals))
    row(case, "hopefear", seconds, cpu, best[0] / seconds, least_cpu / cpu, f"{difference:.0e}")

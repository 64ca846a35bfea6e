"""Print simulated answers to arithmetic questions as JSON lines, for the best-of-n how-to.

    python examples/sample_answers.py SEED > answers.jsonl

No language model is involved. Wrong answers scatter, both scores are noisy, and the reward model
is fond of long answers.
"""

import json
import random
import sys

random.seed(int(sys.argv[1]))
for question in range(500):
    a, b = random.randint(12, 99), random.randint(12, 99)
    skill = random.uniform(0.1, 0.7)
    for _ in range(8):
        correct = random.random() < skill
        value = a * b + (0 if correct else random.choice([-100, -20, -10, -1, 1, 10, 20, 100]))
        steps = random.randint(1, 9)
        answer = {
            "id": question,
            "text": str(value),
            "steps": steps,
            "logprob": round(-4 * steps + 2 * correct + random.gauss(0, 3), 3),
            "reward": round(0.3 * steps + correct + random.gauss(0, 1), 3),
            "gold": str(a * b),
            "correct": correct,
        }
        print(json.dumps(answer))

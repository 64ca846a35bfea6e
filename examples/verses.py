"""Write the demo's corpus as train, dev and test files, each in old and in new English."""

import random
from pathlib import Path

from hopefear.api.verses import verses

pairs = list(dict.fromkeys(verses()))
random.Random(0).shuffle(pairs)
for part, own in {"test": pairs[:500], "dev": pairs[500:1500], "train": pairs[1500:]}.items():
    for suffix, lines in zip(("old", "new"), zip(*own)):
        Path(f"{part}.{suffix}").write_text("".join(f"{line}\n" for line in lines), "utf-8")

"""CPU seconds to read ESPnet's folder of LibriSpeech lists, and the same lists in Kaldi's layout.

The digest shows whether two versions read the same.
"""

import tempfile
import time
from hashlib import sha256
from pathlib import Path

import harness

from hopefear.lists.readers import archives
from hopefear.lists.reading import ReaderOptions


def write_kaldi(lists, folder):
    keys = [f"{lists.ids[x]}-{rank + 1}" for x, rank in zip(lists.sentences, lists.ranks)]
    costs = [f"{-x:.4f}" for x in lists.features.dense.ravel()]
    for name, values in (("words_text", lists.texts), ("ac_cost", costs), ("lm_cost", costs)):
        (folder / name).write_text("".join(sorted(map("{} {}\n".format, keys, values))))


def timed(read, folder):
    seconds = []
    for _ in range(7):
        start = time.process_time()
        lists = read(folder, ReaderOptions())
        seconds.append(time.process_time() - start)
    whole = lists.ids, lists.sentences.tolist(), list(lists.texts), lists.features.dense.tolist()
    digest = sha256(repr(whole).encode()).hexdigest()[:8]
    print(f"{read.__name__}: {len(lists.texts):,} candidates, {min(seconds):.4f} s, {digest}")
    return lists


espnet = timed(archives.read_espnet, harness.parser(__doc__).parse_args().data / "espnet/dev_other")
with tempfile.TemporaryDirectory() as scratch:
    write_kaldi(espnet, Path(scratch))
    timed(archives.read_kaldi, Path(scratch))

"""The largest difference from sacreBLEU over all WMT22 systems, with one and two references."""

import sacrebleu
from harness import heading, parser, row, unpacked

import hopefear

data = parser(__doc__).parse_args().data


def lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


heading("Pair", "Metric", "Scores compared", "Largest difference")
for pair in ("de-en", "en-zh"):
    systems, references = (
        [unpacked(path) for path in sorted((data / "wmt22" / pair).glob(pattern))]
        for pattern in ("hyp.*", "ref.*")
    )
    oracles = {
        "bleu": sacrebleu.BLEU(trg_lang=pair[-2:]),
        "chrf": sacrebleu.CHRF(),
        "ter": sacrebleu.TER(),
    }
    for metric, oracle in oracles.items():
        differences = [
            hopefear.score(system, sets, metric=metric).score
            - oracle.corpus_score(lines(system), list(map(lines, sets))).score
            for system in systems
            for sets in (references[:1], references)
        ]
        row(pair, metric, len(differences), f"{max(map(abs, differences)):.0e}")

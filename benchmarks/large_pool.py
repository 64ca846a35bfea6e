"""Ten million candidates with 14 features: the Multi30k pool's lists, each many times over."""

from harness import SCRATCH, heading, lists_of, parser, row, run

arguments = parser(__doc__)
arguments.add_argument("--millions", type=float, nargs="+", default=[1, 10])
arguments.add_argument("--methods", nargs="+", default=["auto", "mira"])
options = arguments.parse_args()
lists = lists_of(options.data, "multi30k")
references = lists.references[0].read_bytes()
distinct = {
    line.rpartition(b"|||")[0]: line for path in lists.nbest for line in path.open("rb")
}.values()
lines = [(int(key), rest) for key, rest in (line.split(b" ", 1) for line in distinct)]

run(lists.tune())
heading("Candidates", "File MB", "Method", "Seconds", "Peak MB", "Tuning BLEU")
for millions in options.millions:
    copies = -int(-millions * 1e6 // len(lines))
    (SCRATCH / "references").write_bytes(references * copies)
    with (SCRATCH / "pool").open("wb") as file:
        for first in range(0, copies * references.count(b"\n"), references.count(b"\n")):
            file.writelines(b"%d %s" % (first + key, rest) for key, rest in lines)
    for method in options.methods:
        large = lists._replace(nbest=["pool"], references=["references"])
        result = run(large.tune("--method", method))
        size = f"{result.json['candidates']:,}", f"{(SCRATCH / 'pool').stat().st_size >> 20:,}"
        row(*size, method, result.seconds, f"{result.megabytes:,.0f}", result.json["score"])

"""MIRA, PRO and `auto` against Moses' programs: whole processes on one thread, Multi30k pool."""

from pathlib import Path

import moses
from harness import heading, lists_of, parser, race, row

options = parser(__doc__)
options.add_argument("--moses", type=Path, required=True, help="the folder with Moses' programs")
arguments = options.parse_args()
folder = arguments.moses.resolve()
lists = lists_of(arguments.data, "multi30k")

heading("Method", "Moses' `extractor` plus", "Moses, s", "hopefear, s", "Times as fast", "Peak MB")
for method, peer in [
    ("mira", moses.kbmira(folder, lists, seed=1)),
    ("pro", moses.pro(folder)),
    ("auto", moses.mert(folder, lists, seed=1)),
]:
    theirs, ours = race(
        theirs=[moses.extractor(folder, lists), peer],
        ours=[lists.tune("--method", method, "--threads", 1)],
    ).values()
    ratio = f"{theirs.seconds / ours.seconds:.1f}"
    row(method, f"`{peer[0].name}`", theirs.seconds, ours.seconds, ratio, round(ours.megabytes))

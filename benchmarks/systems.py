"""Choosing among WMT22's systems: tune on the odd lines, and score the even ones by reference A."""

from harness import heading, parser, row, unpacked

import hopefear

RECIPES = ["consensus", "consensus:chrf"]

options = parser(__doc__)
options.add_argument("--folds", action="store_true", help="cross-validate the odd lines instead")
options.add_argument("--add", nargs="+", default=RECIPES, help="the features of each run")
options.add_argument("--seeds", type=int, default=3)
arguments = options.parse_args()


def lines_of(path):
    return unpacked(path).read_bytes().decode().split("\n")[:-1]


def chosen(outputs, references, splits, **options):
    """The winners of each split's held-out lines, under weights from its other lines."""
    winners = []
    for tuning, held_out in splits:
        seen, new = (
            {x: [y[at] for at in part] for x, y in outputs.items()} for part in (tuning, held_out)
        )
        wanted = [references[at] for at in tuning]
        weights = hopefear.tune(seen, wanted, format="systems", **options).weights
        winners += hopefear.rerank(new, weights)
    return winners


for pair in ("de-en", "en-zh"):
    folder = arguments.data / "wmt22" / pair
    outputs = {path.name.split(".")[1]: lines_of(path) for path in sorted(folder.glob("hyp.*"))}
    references = lines_of(next(folder.glob("ref.A.*")))
    odd, even = range(0, len(references), 2), range(1, len(references), 2)
    folds = [([x for x in odd if x not in odd[at::5]], odd[at::5]) for at in range(5)]
    splits = folds if arguments.folds else [(odd, even)]
    scored = [at for _, held_out in splits for at in held_out]
    wanted = [references[at] for at in scored]
    alone = {name: [lines[at] for at in scored] for name, lines in outputs.items()}
    # The best on the very lines that are scored, which no user could know.
    best = max(alone, key=lambda name: hopefear.score(alone[name], wanted).score)
    systems = {f"the best system, {best}": alone[best]}
    systems["chrF consensus, untuned"] = hopefear.rerank(alone, format="systems", add="consensus")
    for add in arguments.add:
        seeds = range(arguments.seeds)
        systems[f"`--add {add}`"] = [
            chosen(outputs, references, splits, add=add, seed=x) for x in seeds
        ]
    comparison = hopefear.compare(systems, wanted, metric="bleu", test="bootstrap")
    heading(pair, "BLEU", "Difference", "p")
    for name, by_metric in comparison.systems.items():
        figures = by_metric["BLEU"]
        against = (
            ("", "") if figures.p is None else (f"{figures.difference:+.2f}", f"{figures.p:.4f}")
        )
        row(name, figures.score, *against)

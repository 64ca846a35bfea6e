"""Command lines for Moses' tuning programs, given the folder that holds them."""

from harness import SCRATCH

TABLES = ["--scfile", "scores.dat", "--ffile", "features.dat"]
BLEU = ["--sctype", "BLEU", "--scconfig", "case:true"]


def extractor(folder, lists):
    references, nbest = (",".join(map(str, paths)) for paths in (lists.references, lists.nbest))
    return [folder / "extractor", *BLEU, *TABLES, "-r", references, "-n", nbest]


def evaluator(folder, metric, output, references):
    return [folder / "evaluator", "--sctype", metric, "-R", references, "-C", output]


def kbmira(folder, lists, seed):
    """It leaves its weights in `weights.txt`, one value to a labelled line."""
    groups = (line.split() for line in lists.start.read_text().splitlines())
    dense = "".join(f"{label} {value}\n" for label, *values in groups for value in values)
    (SCRATCH / "init.dense").write_text(dense)
    return [
        folder / "kbmira",
        *TABLES,
        "--dense-init",
        "init.dense",
        "-r",
        seed,
        "-o",
        "weights.txt",
    ]


def pro(folder):
    return [folder / "pro", *TABLES, "-o", "pairs.dat"]


def weights():
    """The values that the last `mert` or `kbmira` left."""
    return [
        float(word)
        for word in (SCRATCH / "weights.txt").read_text().split()
        if not word[0].isalpha()
    ]


def mert(folder, lists, seed):
    """It leaves its weights in `weights.txt`."""
    values = [word for word in lists.start.read_text().split() if not word.endswith("=")]
    rows = values, ["0"] * len(values), ["1"] * len(values)
    (SCRATCH / "init.opt").write_text("".join(" ".join(row) + "\n" for row in rows))
    settings = ["-d", len(values), "-n", 20, "-r", seed, "--threads", 1]
    return [folder / "mert", *BLEU, *TABLES, "--ifile", "init.opt", *settings]

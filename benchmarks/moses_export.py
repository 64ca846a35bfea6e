"""Does Moses2 load an export whose words look like its syntax, and translate as we do?"""

import html
import sys
from pathlib import Path

from harness import HOPEFEAR, SCRATCH, heading, parser, row, run, shell

# Each word, as Moses must be given it.
WORDS = {
    "|": "&#124;",
    "home|help": "home&#124;help",
    "|||": "&#124;&#124;&#124;",
    "a|b|c|d|e|f": "a&#124;b&#124;c&#124;d&#124;e&#124;f",
    **{word: word for word in ("[", "]", "[note]", "<", "<b>", "&", "#")},
}

options = parser(__doc__)
options.add_argument("--moses", type=Path, required=True, help="Moses' bin folder")
moses2 = options.parse_args().moses.resolve() / "moses2"


def write(name, lines):
    (SCRATCH / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


# A word that was merely copied would prove nothing, so each is the translation of another.
plain = [f"w{at}" for at in range(len(WORDS))]
write("source", [*WORDS, *plain] * 3)
write("target", [*plain, *WORDS] * 3)
write("ours", [*WORDS, *plain])
write("theirs", [*WORDS.values(), *plain])
settings = ["--tokenize", "none", "--features", "moses", "--method", "none"]
run([*HOPEFEAR, "train", "source", "target", *settings, "-o", "model", "--export", "export"])
ours = run([*HOPEFEAR, "translate", "model", "-i", "ours"]).output.splitlines()
theirs = run(shell(moses2, "-f", "export/moses.ini", stdin="theirs")).output.splitlines()
theirs = [html.unescape(line.strip()) for line in theirs]

expected = [*plain, *WORDS]
heading("Decoder", "Words kept", "Of")
for name, output in (("hopefear", ours), ("Moses2", theirs)):
    row(name, sum(x == y for x, y in zip(output, expected)), len(expected))
sys.exit(not ours == theirs == expected)

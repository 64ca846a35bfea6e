"""Time `translate` on the same messages as text, PO and XLIFF, at two sizes."""

import json
import sys
from xml.sax.saxutils import escape

from harness import HOPEFEAR, SCRATCH, heading, parser, race, row, run

from hopefear.files.parallel_corpus import read_parallel

LAYOUTS = {
    "text": ("", lambda _, text: f"{text}\n", ""),
    "PO": ("", lambda _, text: f'msgid {json.dumps(text, ensure_ascii=False)}\nmsgstr ""\n\n', ""),
    "XLIFF": (
        '<xliff version="1.2"><file><body>\n',
        lambda at, text: f'<trans-unit id="{at}"><source>{escape(text)}</source></trans-unit>\n',
        "</body></file></xliff>",
    ),
}
CALL = "import hopefear; hopefear.load('model', threads=1).translate_file('{}', 'out')"


def main():
    folder = parser(__doc__).parse_args().data.resolve() / "gettext"
    run([*HOPEFEAR, "train", folder / "memory.de.po.xz", "-o", "model", "--method", "none"])
    messages = [x for x in read_parallel(folder / "new.de.po.xz").source if x.isprintable()]
    heading("Input", "Messages", "Command, s", "Python, s", "Peak MB")
    for size in (1_000, 10_000):
        # Numbers make them distinct, since a file's repeats are translated once.
        texts = [f"{messages[at % len(messages)]} {at}" for at in range(size)]
        for name, (above, entry, below) in LAYOUTS.items():
            content = "".join([above, *map(entry, range(size), texts), below])
            (SCRATCH / name).write_text(content, "utf-8")
            command = [*HOPEFEAR, "translate", "model", "-i", name, "-o", "out", "--threads", 1]
            timed = race(command=[command])["command"]
            called = run([sys.executable, "-c", CALL.format(name)])
            row(name, f"{size:,}", timed.seconds, called.seconds, round(timed.megabytes))


if __name__ == "__main__":
    main()

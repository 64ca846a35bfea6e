"""What filling in a file asks of a translator, and what it reports."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hopefear.errors import counted, printable, warn
from hopefear.files.corpora.sheet import is_language, language_of

AUTHOR = "hopefear"  # signs notes and states


class Draft(NamedTuple):
    """A text's translation."""

    text: str
    copied: Sequence[str] = ()
    guessed: Sequence[str] = ()
    from_memory: bool = False


# It takes texts, each with a line on which it stands, and returns their drafts.
Translate = Callable[[Mapping[str, int]], Mapping[str, Draft]]


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass
class FileTranslation:
    """Counts of entries: a PO file's messages, an XLIFF file's segments, or lines of text."""

    format: Literal["text", "po", "xliff"]
    filled: int = 0
    from_memory: int = 0  # of those filled
    doubtful: int = 0  # of those filled, the ones with copied or guessed words
    kept: int = 0  # translated already, or not to be translated
    # The line of each entry that stays untranslated, since its codes did not survive.
    failed: list[int] = field(default_factory=list)

    def count(self, drafts: Sequence[Draft]) -> None:
        """Add an entry that these have filled."""
        self.filled += 1
        self.from_memory += all(each.from_memory for each in drafts)
        self.doubtful += any(each.copied or each.guessed for each in drafts)

    def __str__(self) -> str:
        noun = {"text": "line", "po": "message", "xliff": "segment"}[self.format]
        parts = [
            f"filled {counted(self.filled, noun)}: {self.from_memory:,} from the memory, "
            f"{self.doubtful:,} with copied or guessed words"
        ]
        parts += [f"kept {self.kept:,} as found"] if self.kept else []
        parts += [f"could not fill {len(self.failed):,}"] if self.failed else []
        return "; ".join(parts)


def doubts(drafts: Sequence[Draft]) -> str:
    """The note for a reviewer, which is empty if every word was known."""
    words = {
        "copied": [word for each in drafts for word in each.copied],
        "guessed": [word for each in drafts for word in each.guessed],
    }
    lists = (f"{how}: {', '.join(dict.fromkeys(found))}" for how, found in words.items() if found)
    return printable("; ".join(lists))


def edited(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with the edits made. Insertions at one place keep their order."""
    pieces: list[str] = []
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[start : edit.start], edit.text
        start = edit.end
    return "".join([*pieces, text[start:end]])


def check_language(source: str, wanted: Iterable[str], written: str | None) -> None:
    """Only codes of two letters are compared, since `deu` is `de`."""
    for each in dict.fromkeys(filter(is_language, wanted)):
        codes = {language_of(each), language_of(written or each)}
        if len(codes) == 2 and all(len(code) == 2 for code in codes):
            warn(f"{source} is for the language {printable(each)}, but the model writes {written}")

"""Words as Moses can read them."""

from hopefear.text.store import Texts
from hopefear.text.vocabulary import Vocabulary


def escaped(vocabulary: Vocabulary) -> Vocabulary:
    """Write Moses' entity for `|`, at which it would cut a word into factors.

    Other words stay as they are, so a corpus that Moses' tokeniser escaped is not escaped twice.
    Every word keeps its number, and the same vocabulary is returned if none changes.
    """
    if ord("|") not in vocabulary.data:
        return vocabulary
    words = vocabulary.texts.encoded()
    # A corpus may have both `|` and `&#124;`, which must stay two words.
    rows = (at for mark in (b"|", b"&") for at, word in enumerate(words) if mark in word)
    taken: set[bytes] = set()
    for at in dict.fromkeys(rows):
        words[at] = words[at].replace(b"|", b"&#124;")
        while words[at] in taken:
            words[at] = words[at].replace(b"&", b"&amp;")
        taken.add(words[at])
    return Vocabulary.of(Texts.of_bytes(words))

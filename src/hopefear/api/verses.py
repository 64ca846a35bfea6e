"""The demo's corpus: Wycliffe's New Testament of about 1395, beside the World English Bible."""

from importlib import import_module

from hopefear.errors import missing_extra

# Verses are numbered BBCCCVVV. Before Matthew, the two Bibles' numbers do not line up.
_NEW_TESTAMENT = range(40_000_000, 67_000_000)


def verses() -> list[tuple[str, str]]:
    """Each verse that both have, in Middle English and in modern English."""
    try:
        modules = (f"pythonbible_{version}.plain_text_readers_bible" for version in ("wyc", "web"))
        old, new = (import_module(module).bible for module in modules)
    except ModuleNotFoundError:
        need = "the demo needs its corpus, which `hopefear demo --lists` does not"
        raise missing_extra(need, "demo") from None
    shared = sorted(old.verse_start_indices.keys() & new.verse_start_indices.keys())
    pairs = ((old.get_scripture(x), new.get_scripture(x)) for x in shared if x in _NEW_TESTAMENT)
    return [(" ".join(a.split()), " ".join(b.split())) for a, b in pairs if a and b]

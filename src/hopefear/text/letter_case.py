"""Capitals and small letters, also in Turkish and its kin, which pair i with İ and ı with I."""

# The share of İ and ı among İ, ı, I and i: a third in Turkish, near 0 if a text only names İzmir.
_TURKISH_SHARE = 0.15


def has_dotted_i(sample: str) -> bool:
    """Whether the capital of i is İ in the language of this text."""
    return sum(map(sample.count, "İı")) > _TURKISH_SHARE * sum(map(sample.count, "İıIi"))


def lowered(text: str, dotted_i: bool) -> str:
    """In any language İ becomes a plain i, where `str.lower` would add a second dot."""
    return (text.replace("I", "ı") if dotted_i else text).replace("İ", "i").lower()


def in_capitals(text: str, dotted_i: bool) -> str:
    return (text.replace("i", "İ") if dotted_i else text).upper()


def title_letter(letter: str, dotted_i: bool) -> str:
    """Its form at the start of a word, which for ß or a ligature is several letters."""
    return in_capitals(letter, dotted_i) if letter == "i" else letter.title()

"""A metric for the best-of-n how-to: full credit for the right number, and some for a near one."""


def near(text: str, reference: str) -> float:
    return 1 / (1 + abs(int(text) - int(reference)))

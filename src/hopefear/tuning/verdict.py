"""What a tuning run may claim, in words."""

from hopefear.errors import counted, plural, printable
from hopefear.tuning.results import Tuning


def verdict_on(tuning: Tuning) -> str:
    if tuning.method is None:
        return "There was nothing to learn."
    if tuning.doubt:
        return f"No gain can be claimed: {tuning.doubt}."
    if tuning.gain is None:
        return f"{_without_estimate(tuning)}{_beside_rivals(tuning)}"
    value, low, high = (f"{each:+z.{tuning.tuned.digits}f}" for each in tuning.gain)
    figures = f"{value} {tuning.tuned.metric}, 95% interval {low} to {high}"
    if not tuning.tuned.higher_is_better:
        figures += " (a gain is a fall)"
    if tuning.rounds:
        figures += ", over the start's choices from the same pooled lists"
    start, held_out = tuning.start_name, f"held-out {plural(tuning.pool.nouns[0])}"
    if tuning.helps:
        finding = f"Tuning helps on {held_out}. Gain" + f" over {start}" * (start != "the start")
    elif tuning.gain.low > 0:
        finding = (
            f"{start.capitalize()} is beaten on {held_out}, but a simpler choice scores higher"
        )
    else:
        finding = f"No gain over {start} could be shown on {held_out}"
    return f"{finding}: {figures}.{_beside_rivals(tuning)}"


def _without_estimate(tuning: Tuning) -> str:
    groups, unit = tuning.groups, tuning.pool.nouns[0]
    if groups is None and tuning.validates:
        return "Every weight is fixed or at a bound, so the gain cannot be estimated."
    if groups is None:
        return "Expect less on new data: --method auto estimates how much."
    if not groups.by:
        return f"With only {counted(groups.size, unit)}, the gain cannot be estimated."
    return (
        f"With only {counted(groups.size, 'group')} by {printable(' and '.join(groups.by))}, the "
        f"gain cannot be estimated; if their {plural(unit)} are independent, pass --group none."
    )


def _beside_rivals(tuning: Tuning) -> str:
    result = tuning.cross_validated or tuning.tuned
    ahead: list[str] = []
    behind: list[str] = []
    for kind, name, score in tuning.rivals:
        rival = f"the {kind} ({printable(name)}, {score:.{result.digits}f})"
        (behind if tuning.trails(score) else ahead).append(rival)
    parts = [f"trails {' and '.join(behind)}"] if behind else []
    # Without held-out sentences, only falling behind means anything.
    if ahead and tuning.cross_validated:
        parts.append(f"is at least as good as {' and '.join(ahead)}")
    which = "cross-validated" if tuning.cross_validated else "tuned"
    return f"\nThe {which} {result.rounded} {', but '.join(parts)}." if parts else ""

"""A feature as a noun phrase that can follow "whose": "account's number of holders"."""

import re

from relsql.english import plural
from relsql.features.aggregates.tree import Aggregate, Apply, Compare, Feature, Read, Step, written
from relsql.tasks.clock import clocks

_ADJECTIVES = {"sum": "total", "min": "lowest", "max": "highest", "mode": "commonest", "last": "latest"}
_ADJECTIVES |= {"mean": "mean", "median": "median", "first": "first", "decayed_mean": "recent mean"}
_ADJECTIVES |= {"std": "spread of", "skew": "skew of", "trend": "trend in", "entropy": "variety of"}
_ADJECTIVES |= {"n_unique": "number of distinct values of"}
# What a path gives with no attribute, in terms of one end, several ends, or the link.
_OF_PATH = {
    "count": "number of {ends}",
    "n_links": "number of links to {ends}",
    "n_times": "number of separate times with {ends}",
    "decayed_count": "recent number of links to {ends}",
    "mean_gap": "usual gap{unit} between {ends}",
    "time_since_first": "time{unit} since the first {end}",
    "time_since_last": "time{unit} since the latest {end}",
}


def clause(subject: str, comparison: str) -> str:
    """A phrase with a comparison such as `> 104`, in words: "runtime is above 104"."""
    if not comparison:
        return subject if subject.endswith(" is missing") else f"{subject} is true"
    return f"{subject} is {'above ' if comparison[0] == '>' else ''}{_short(comparison[2:])}"


def label_phrase(label: Feature) -> str | None:
    """A label that is a feature, as something to have: "no orders in the next 30 days"."""
    if label.sort != "boolean":
        return phrase(label)
    if not isinstance(label, Compare):
        return None
    counted, test = label.of, (label.operator, label.constant)
    if isinstance(counted, Aggregate) and phrase(counted).startswith("number of ") and counted.of is None:
        amounts: dict[tuple, str] = {("=", 0): "no", (">", 0): "some", (">=", 1): "some"}
        if amount := amounts.get(test):
            return phrase(counted).replace("number of", amount, 1)
    return f"{phrase(counted)} {label.operator} {written(label.constant)}"


def _short(constant: str) -> str:
    """A long fraction, to about four digits. Rounded, it would split the rows elsewhere, so that is said."""
    if not re.fullmatch(r"-?\d*\.\d{3,}", constant):
        return constant
    short = f"{float(constant):.{max(4, constant.index('.') + 1)}g}"
    return constant if float(short) == float(constant) else f"about {short}"


def phrase(feature: Feature) -> str:
    """The phrase or, for a form that has none, the feature's name."""
    if isinstance(feature, Read):
        return str(feature)
    if isinstance(feature, Apply) and feature.function == "missing":
        return f"{phrase(feature.of)} is missing"
    if isinstance(feature, Apply):
        since = "time in days since" if feature.of.sort == "date" else "time since"
        part = since if feature.function == "time_since" else f"{feature.function} of"
        return f"{part} {phrase(feature.of)}"
    if not isinstance(feature, Aggregate) or len(feature.steps) > 1 or feature.steps[0].filters:
        return str(feature)
    [step], inner = feature.steps, feature.of
    end, ends = _ends(step, many=False), _ends(step, many=True)
    if inner is None:
        unit = " in days" if any(clock.dated for clock in clocks(step.hop)) else ""
        return _OF_PATH.get(feature.function, "").format(end=end, ends=ends, unit=unit) or str(feature)
    if step.last_links == 1 and not isinstance(inner, Compare):
        return f"latest {_owner(step)}'s {phrase(inner)}"
    if step.hop.to_one and not inner.on_link and not isinstance(inner, Compare):
        return f"{_owner(step)}'s {phrase(inner)}"
    if isinstance(inner, Compare) and feature.function in ("share", "mean", "decayed_mean"):
        relation = "" if inner.operator == "=" else f"{inner.operator} "
        share = "recent share" if feature.function == "decayed_mean" else "share"
        return f"{share} of {ends} with {phrase(inner.of)} {relation}{written(inner.constant)}"
    if feature.function == "share" and isinstance(inner, Apply):
        return f"share of {ends} whose {phrase(inner)}"
    if feature.function == "share":
        return f"share of {ends} with {phrase(inner)}"
    adjective = _ADJECTIVES.get(feature.function)
    return f"{adjective} {phrase(inner)} over {ends}" if adjective else str(feature)


def _owner(step: Step) -> str:
    """The one object at a step's end. The link is named first, unless it is called after that object."""
    end, link = step.hop.end.name, step.hop.link.name
    return end if _named_after(step) else f"{link}{step.hop.suffix} {end}"


def _named_after(step: Step) -> bool:
    return step.hop.end.name.lower().removesuffix("s") in step.hop.link.name.lower()


def _ends(step: Step, *, many: bool) -> str:
    """The objects at a step's end. The link is named too, unless it is called after them."""
    end, link = step.hop.end.name, step.hop.link.name
    words = [plural(end) if many else end]
    if not _named_after(step):
        words.append(f"({link}{step.hop.suffix})")
    if step.last_links:
        words.insert(0, f"the last {step.last_links}")
    elif step.window:
        words.append(f"in the {step.window}")
    return " ".join(words)

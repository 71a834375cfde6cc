"""The schema as inline SVG: a box for each type, and an arrow from each of its links to the target's box.

The boxes stand in one column and each arrow has a lane beside them, so nothing overlaps whatever the schema.
"""

from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from relsql.report.rendering import rendered
from relsql.store.catalog import Attributed, Catalog, LinkType

# In pixels, for 12-pixel monospaced text.
_CHARACTER, _LINE, _GAP, _LANE, _PADDING = 7.3, 19, 10, 11, 8
_CHARACTERS = 44


@dataclass(frozen=True)
class _Line:
    """`kind` is `type`, `attributes` or `link`. `whole` is what `text` shortens."""

    kind: str
    text: str
    whole: str
    y: int


def schema_picture(catalog: Catalog) -> str:
    lines, boxes, heads, ports, y = list[_Line](), [], {}, {}, 1
    for name in _neighbours_together(catalog):
        owner, top = catalog.object_types[name], y
        links = [each for each in catalog.link_types.values() if each.source_type == name]
        texts = [("type", name, f" ({owner.n_objects:,})"), *_attributes(owner, "")]
        for link in links:
            ports[link.name] = top + _LINE * len(texts) + _LINE // 2
            texts += [("link", link.name, f" ({link.n_links:,})"), *_attributes(link, "  ")]
        for kind, text, ending in texts:
            lines.append(_Line(kind, _shortened(text, _CHARACTERS - len(ending)) + ending, text, y))
            y += _LINE
        heads[name] = top + _LINE // 2
        boxes.append((top, y - top + 3))
        y += 3 + _GAP
    width = round(max((cell_len(each.text) for each in lines), default=0) * _CHARACTER) + 2 * _PADDING
    arrows = _arrows(list(catalog.link_types.values()), heads, ports, width)
    return rendered(
        "schema.svg",
        lines=lines,
        boxes=boxes,
        arrows=arrows,
        box_width=width,
        width=max((lane for _, lane, _ in arrows), default=width) + 3,
        height=y,
    )


def _attributes(owner: Attributed, indent: str) -> list[tuple[str, str, str]]:
    names = sorted(owner.attributes, key=lambda name: name != owner.time)
    text = ", ".join(f"{name} (time)" if name == owner.time else name for name in names)
    return [("attributes", indent + text, "")] if names else []


def _shortened(text: str, most: int) -> str:
    return text if cell_len(text) <= most else f"{set_cell_size(text, most - 1)}…"


def _neighbours_together(catalog: Catalog) -> list[str]:
    """Depth first along the links, from the types that have the fewest."""
    near: dict[str, list[str]] = {name: [] for name in catalog.object_types}
    for link in catalog.link_types.values():
        near[link.source_type].append(link.target_type)
        near[link.target_type].append(link.source_type)

    def fewest_last(names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: (len(set(near[name])), name), reverse=True)

    waiting, placed = fewest_last(list(near)), dict[str, None]()
    while waiting:
        if (name := waiting.pop()) not in placed:
            placed[name] = None
            waiting += fewest_last(near[name])
    return list(placed)


def _arrows(
    links: list[LinkType], heads: dict[str, int], ports: dict[str, int], left: int
) -> list[tuple[int, int, int]]:
    """Each link's start, lane and end. Links to one type share a lane, and so do lanes that never meet."""
    spans: dict[str, list[int]] = {}
    for link in links:
        spans.setdefault(link.target_type, [heads[link.target_type]]).append(ports[link.name])
    lanes, taken = {}, list[tuple[int, int, int]]()
    for target, ys in sorted(spans.items(), key=lambda each: max(each[1]) - min(each[1])):
        busy = {lane for lane, top, bottom in taken if top <= max(ys) and min(ys) <= bottom}
        lanes[target] = min(set(range(len(busy) + 1)) - busy)
        taken.append((lanes[target], min(ys), max(ys)))
    return [
        (ports[each.name], left + _LANE * (lanes[each.target_type] + 2), heads[each.target_type])
        for each in links
    ]

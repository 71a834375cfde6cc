"""Link types that store the ends of a path, and are computed again when anything on it changes."""

from relsql.errors import UsageError
from relsql.store import derived, records
from relsql.store.catalog import LinkType, find
from relsql.store.changes import Change
from relsql.store.paths import Path, parse_path


def define_links(change: Change, name: str, start: str, text: str, *, replace: bool) -> None:
    """Add a derived link type. One that is derived already may be defined again without `replace`."""
    records.check_name("a link type", name)
    if old := find(name, change.link_types):
        if not (old.path or replace):
            raise UsageError(f"The link type {old.name} exists and holds loaded data. Choose another name.")
        change.remove(old)
    path = parse_path(change.catalog, change.catalog.object_type(start), text)
    link = _store_path(change, name, path)
    change.count(link, link.n_links)


def path_of(change: Change, link: LinkType) -> Path:
    return parse_path(change.catalog, change.catalog.object_type(link.source_type), link.path or "self")


def refresh(change: Change) -> None:
    """Compute again each derived link type whose path has changed, after those that it follows."""
    pending = {name: link for name, link in change.link_types.items() if link.path}
    while pending:
        _refresh(change, next(iter(pending)), pending)


def _refresh(change: Change, name: str, pending: dict[str, LinkType], waiting: tuple[str, ...] = ()) -> None:
    link = pending.pop(name)
    try:
        path = path_of(change, link)
    except UsageError as error:
        raise UsageError(
            f"The derived link {name} stores the path {link.path}, which this change would break: "
            f"{error} Drop {name} first."
        ) from error
    for hop in path.hops:
        if hop.link.name in waiting:
            raise UsageError(f"The links {name} and {hop.link.name} would be derived from each other.")
        if hop.link.name in pending:
            _refresh(change, hop.link.name, pending, (*waiting, name))
    # The links on the path may just have gained or lost a time.
    path = path_of(change, link)
    parts = [path.start, *(part for hop in path.hops for part in (hop.link, hop.end))]
    if any((part.family, part.name) in change.touched for part in parts):
        _store_path(change, name, path)


def _store_path(change: Change, name: str, path: Path) -> LinkType:
    """Store a path's distinct ends as a link type, or bring that type up to date."""
    if not path.hops:
        raise UsageError("The path `self` follows no link, so there is nothing to store.")
    path.check_size(change.store)
    old = change.link_types.get(name)
    link = LinkType(
        name=name,
        source_type=path.start.name,
        target_type=path.end.name,
        path=str(path),
        time=derived.LINK_TIME if derived.timed_parts(path) else None,
    )
    link = records.rewrite(
        change.store,
        link,
        f"SELECT {change.next_id('links') - 1} + row_number() OVER (ORDER BY x_id, y_id) AS __id, "
        f"* RENAME (x_id AS __source, y_id AS __target) FROM ({derived.link_rows(path)})",
    )
    definitions = {a.name: a.expression for a in (old or link).attributes.values() if a.expression}
    link, _ = derived.derive(change.store, link, definitions)
    change.list_rows(link)
    return change.save(link)

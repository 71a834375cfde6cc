"""Get a query that a user wrote ready to run."""

from relsql.sql.text import Parameters
from relsql.store.connection import Store
from relsql.store.views import PAIRS, VIEW_NAMES, ensure_views

_VIEWS_ARE_LARGE = (
    "SELECT (SELECT count(*) FROM link_types) > 8 OR (SELECT count(*) FROM attribute_catalog) > 64"
)


def before_query(store: Store, query: str, parameters: Parameters, *, quick_start: bool = False) -> str:
    """The query, to run on views that are up to date. One that lists too many pairs is refused.

    With `quick_start`, sqlglot is imported only where it saves more time than that takes.
    """
    ensure_views(store)
    if PAIRS in query.lower():
        from relsql.store.listings import check_listing

        check_listing(store, query, parameters)
    if any(name in query.lower() for name in VIEW_NAMES) and (
        not quick_start or store.value(_VIEWS_ARE_LARGE)
    ):
        from relsql.store.narrowing import narrowed

        return narrowed(store, query)
    return query

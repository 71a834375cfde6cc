from relsql.store.connection import Store


def rebuild_views(store: Store) -> None:
    pass

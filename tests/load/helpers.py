"""What the tests of loading share."""

from textwrap import dedent

SHOP = {
    "shop.toml": """
        [objects.customer]
        file = "customers.csv"
        key = "customer_id"

        [objects.order]
        file = "orders.csv"
        key = "order_id"
        time = "placed"
        outcomes = ["total"]
        derive = { large = "total > 15" }

        [links.placed_by]
        file = "orders.csv"
        source = { order = "order_id" }
        target = { customer = "customer_id" }

        [links.contains]
        file = "items.csv"
        source = { order = "order_id" }
        target = { product = "product" }
        """,
    "customers.csv": "customer_id,name\n1,Ann\n2,Bo\n3,Cy\n",
    "orders.csv": "order_id,customer_id,placed,total\n10,1,2020-01-05,12.5\n11,1,2020-02-01,20\n12,2,,\n",
    "items.csv": "order_id,product,quantity\n10,tea,1\n10,jam,2\n11,tea,1\n12,oil,3\n99,fig,1\n",
}


def write(folder, files):
    """Write text or bytes under each name, and return the first path."""
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        raw = dedent(content) if name.endswith(".toml") else content
        (folder / name).write_bytes(raw.encode() if isinstance(raw, str) else raw)
    return folder / next(iter(files))


def rows(db, sql):
    return db._store.rows(sql)


def objects(db, name):
    """Each object's attributes, by key."""
    names, found = db._store.table(f"SELECT * EXCLUDE (__id) FROM {db.catalog.object_type(name).table}")
    return {key: dict(zip(names[1:], values, strict=True)) for key, *values in found}


def links(db, name):
    """Each link's source key, target key and attributes."""
    sql = f"""
        SELECT source.key, target.key, link.* EXCLUDE (__id, __source, __target)
        FROM {db.catalog.link_type(name).table} AS link
        LEFT JOIN objects AS source ON source.id = link.__source
        LEFT JOIN objects AS target ON target.id = link.__target"""
    return sorted(rows(db, sql), key=repr)


def counts(loaded):
    return {count.type: count.loaded for count in loaded.counts}


def contents(db):
    """All that a database holds but its ids and history. It checks that the tables agree with each other."""
    catalog = db.catalog
    listed = {"objects": "__key", "links": "__source, __target"}
    for family, types in (("objects", catalog.object_types), ("links", catalog.link_types)):
        wide = [
            (number, owner.name, *rest)
            for owner in types.values()
            for number, *rest in rows(db, f"SELECT __id, {listed[family]} FROM {owner.table}")
        ]
        assert sorted(wide) == sorted(rows(db, f"FROM {family}"))
        assert len({row[0] for row in wide}) == len(wide)
    return {
        "objects": {name: objects(db, name) for name in catalog.object_types},
        "links": {name: links(db, name) for name in catalog.link_types},
        "catalog": [
            rows(db, f"FROM {table} ORDER BY ALL")
            for table in ("object_types", "link_types", "attribute_catalog")
        ],
    }

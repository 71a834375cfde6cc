"""The methods of `Database` that run the feature languages."""

from relsql.database.base import Base


class Extracting(Base):
    pass

"""The methods of `Database` that change it."""

from relsql.database.base import Base


class Loading(Base):
    pass

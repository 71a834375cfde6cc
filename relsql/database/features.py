"""The methods of `Database` that build aggregate features."""

from relsql.database.base import Base


class Features(Base):
    pass

"""The one way to build a query: quoted names, a chain of named steps, and checked user expressions."""

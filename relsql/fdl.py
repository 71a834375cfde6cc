"""The feature description logic: descriptions, concept graphs and subsumption. None needs a database."""

from relsql.features.languages.graphs import ConceptGraph, concept_graph, subsumes
from relsql.features.languages.parser import parse
from relsql.features.languages.translation import from_fdl as to_rgf

__all__ = ["ConceptGraph", "concept_graph", "parse", "subsumes", "to_rgf"]

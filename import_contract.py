"""The import contract of pyproject.toml, which also counts what opening a model file imports."""

from typing import Any

from grimp import ImportGraph
from importlinter import ContractCheck
from importlinter.contracts.layers import LayersContract

from gapwood.storage import kinds


class LayersWithStoredClasses(LayersContract):
    """Whatever imports `gapwood.storage` also imports each class that its table names in text."""

    def check(self, graph: ImportGraph, *arguments: Any, **settings: Any) -> ContractCheck:
        storage = graph.find_descendants("gapwood.storage")
        users = set().union(*map(graph.find_modules_that_directly_import, storage)) - storage
        places = (kinds.ESTIMATORS | kinds.PARTS).values()
        for user in users:
            for module in {f"gapwood.{place.rpartition('.')[0]}" for place in places} - {user}:
                graph.add_import(importer=user, imported=module)
        return super().check(graph, *arguments, **settings)

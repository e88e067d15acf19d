"""A fitted network as a pgmpy model."""

from collections.abc import Sequence
from typing import Any

from gapwood.bayesnet.posterior import NetworkPosterior


def to_pgmpy(posterior: NetworkPosterior, nodes: Sequence[Any], states: Sequence[list]) -> Any:
    try:
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork
    except ImportError as error:
        raise ImportError("to_pgmpy needs gapwood's extra pgmpy: pip install pgmpy") from error

    graph, model = posterior.graph, DiscreteBayesianNetwork()
    model.add_nodes_from(nodes)
    model.add_edges_from([(nodes[parent], nodes[child]) for parent, child in graph.edges])
    for node, parents in enumerate(graph.parents):
        table = TabularCPD(
            nodes[node],
            graph.sizes[node],
            posterior.table(node).T,
            evidence=[nodes[parent] for parent in parents] or None,
            evidence_card=[graph.sizes[parent] for parent in parents] or None,
            state_names={nodes[member]: list(states[member]) for member in graph.family(node)},
        )
        model.add_cpds(table)
    return model

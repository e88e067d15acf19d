"""From an entry of `bmic.series` to its prices."""

from collections.abc import Mapping
from typing import Any

from gapwood.datasets.prices import Prices, commodity_prices, read_prices, rice_prices
from gapwood.datasets.prices_simulation import simulate_prices


def load_series(name: str, entry: Mapping[str, Any], path: str | None, seed: int) -> Prices:
    if entry["source"] == "simulation":
        prices = simulate_prices(entry["n_months"], seed)
    elif entry["source"] == "commodities":
        prices = commodity_prices()
    elif entry["source"] == "rice":
        prices = rice_prices(str(path))
    else:
        prices = read_prices(
            str(path), *(entry[k] for k in ("target", "columns", "month", "reading"))
        )
    try:
        keys = "target", "columns", "first", "last", "structure"
        prices = prices.chosen(**{key: entry[key] for key in keys})
    except ValueError as error:
        raise ValueError(f"bmic.series.{name}: {error}") from error
    # Two entries may share a source or a file, and tables tell their rows apart by the title.
    return prices if name == entry["source"] else prices._replace(title=f"{name}: {prices.title}")

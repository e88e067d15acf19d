"""The `imputation` section of config.yaml."""

from pydantic import Field

from gapwood.pipeline.settings import Section

FAMILIES = ("linear", "logistic", "mnar", "wide")


class ImputationSettings(Section):
    replications: int = Field(40, ge=2)
    peer_replications: int = Field(5, ge=2)  # IterativeImputer, which is far slower
    wide_replications: int = Field(6, ge=2)
    n_rows: int = Field(300, ge=50)
    wide_rows: int = Field(200, ge=50)
    wide_columns: int = Field(1000, ge=3)
    rate: float = Field(0.3, gt=0, le=0.6)
    n_imputations: int = Field(5, ge=2)
    n_sweeps: int = Field(10, ge=1)
    analysis_replications: int = Field(3, ge=2)
    analysis_rows: int = Field(1000, ge=300)
    analysis_imputations: int = Field(10, ge=2)

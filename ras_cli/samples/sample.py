"""What each generator of synthetic patients returns."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Sample:
    """A cohort with the text of its costs.yaml and study.yaml."""

    name: str
    table: pd.DataFrame
    costs: str
    study: str | None = None
    """None where the layout is known by sight."""

    def files(self) -> dict[str, str]:
        """Its text, by file name."""
        files = {f"{self.name}.csv": self.table.to_csv(index=False, lineterminator="\n"), "costs.yaml": self.costs}
        return files if self.study is None else files | {"study.yaml": self.study}

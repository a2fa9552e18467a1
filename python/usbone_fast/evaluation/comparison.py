"""What `compare` and `cross_validate` return."""

from pathlib import Path

from .._output import OutputFolder
from ..datasets.paths import plural, some_of
from ..model import PathLike
from .report import REPORT_FILES, notebook_table, write_report
from .results import Results


class Comparison(Results):
    """The scores of several models on the same frames. A notebook shows its main table.

    Attributes
    ----------
    names
        The models, in order.
    examples
        The frames, in order. A frame that was in several splits stands once for each.
    """

    def report(self, folder: PathLike) -> None:
        """Write `report.html`, which stands alone, and `scores.csv`, with a row for each frame.

        They replace an earlier report, but never a file of the user's.
        """
        with OutputFolder(Path(folder), "report", force=True, names=REPORT_FILES) as output:
            write_report(self, output)

    def _repr_html_(self) -> str:
        return notebook_table(self)

    def __repr__(self) -> str:
        scores = zip(self.names, self.column("f2").mean(axis=1), strict=True)
        listed = some_of([f"{Path(name).name} {f2:.3f}" for name, f2 in scores], shown=3)
        return f"<Comparison on {plural(len(self.examples), 'frame')}: F@2 {listed}>"

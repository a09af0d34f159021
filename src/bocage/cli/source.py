"""Where a command's rows come from: a file that is read here, or a folder that stays on a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from bocage.cli.column_options import ColumnRequest
from bocage.cli.console import notice
from bocage.cli.inputs import read_with_groups
from bocage.cli.options import Cluster
from bocage.cli.predictions import PredictionRequest, write_predictions
from bocage.data.dataset import Dataset
from bocage.data.files.options import ReadOptions
from bocage.data.schema import Schema
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.model import Family, Model
from bocage.study.base.rows import bind

if TYPE_CHECKING:
    from bocage.cli.training import Training
    from bocage.study.base.scores import Score
    from bocage.study.monitor.counting import CountRequest, TableCounts


class DataSource(Protocol):
    """What the commands ask of their rows. The rows that one method gives are for the others to read."""

    def labelled(self, model: Model, path: str, by: str | None = None) -> Any:
        """The rows that have a target, as the studies take them."""

    def prepare(
        self, path: str, request: ColumnRequest, holdout: float | None, seed: int, threads: ThreadBudget
    ) -> "Training":
        """Choose the columns and the task, saying what was decided."""

    def outline(self, training: "Training") -> Dataset:
        """Rows with the schema and the target that a fit will find."""

    def fit(self, family: Family, training: "Training", parameters: dict[str, Any]) -> Model: ...

    def decide(self, model: Model, training: "Training") -> Model:
        """With the target of its decision met on the training rows, and with what that decision gives."""

    def without(self, training: "Training", schema: Schema, names: Sequence[str]) -> "Training":
        """The same rows, with some of the schema's columns hidden from the learner."""

    def unseen(self, model: Model, training: "Training", test: Any) -> Any:
        """The test rows that were not copied from the training rows. None if all were."""

    def score(self, model: Model, held_out: Any) -> "Score": ...

    def count_for_monitoring(
        self, model: Model, path: str, by: str | None
    ) -> tuple["CountRequest", "TableCounts | None"]:
        """In one pass, and in bounded memory."""

    def predict(self, model: Model, path: str, output: Path | None, request: PredictionRequest) -> None:
        """If the feed is refused, an output file or folder stays as it was."""


@dataclass(frozen=True)
class FileSource:
    """Files that are read on this machine. The learners are imported late, since predicting needs none."""

    reading: ReadOptions

    def labelled(self, model: Model, path: str, by: str | None = None) -> Any:
        return read_with_groups(model, path, self.reading, by)

    def prepare(
        self, path: str, request: ColumnRequest, holdout: float | None, seed: int, threads: ThreadBudget
    ) -> "Training":
        from bocage.cli.training import prepare

        return prepare(path, self.reading, request, holdout, seed, threads)

    def outline(self, training: "Training") -> Dataset:
        return training.data

    def fit(self, family: Family, training: "Training", parameters: dict[str, Any]) -> Model:
        from bocage.learn.bands import with_bands
        from bocage.learn.findings.search import with_findings
        from bocage.learn.fitting import fit_model

        model = fit_model(family, training.data, parameters, validate=True)
        return with_bands(with_findings(model, training.data), training.data)

    def decide(self, model: Model, training: "Training") -> Model:
        from bocage.study.deciding import decide_on_rows

        return decide_on_rows(model, bind(model, training.frame))

    def without(self, training: "Training", schema: Schema, names: Sequence[str]) -> "Training":
        return replace(training, data=training.data.leaving_out(names))

    def unseen(self, model: Model, training: "Training", test: Any) -> Any:
        from bocage.study.base.held_out import copied_from

        rows = bind(model, test, asked_only=True)
        copied = copied_from(training.data, rows.data)
        if rows.is_training or not copied.any():
            return test
        notice(
            f"Left out {copied.sum():,} of the {len(copied):,} test rows: they repeat training rows, far "
            "more often than chance would have it."
        )
        return None if copied.all() else test.filter(rows.data.keeping(~copied).kept)

    def score(self, model: Model, held_out: Any) -> "Score":
        from bocage.study.base.scores import score_rows

        test = bind(model, held_out, asked_only=True)
        return score_rows(test.model, test.data, "training" if test.is_training else "held-out")

    def count_for_monitoring(
        self, model: Model, path: str, by: str | None
    ) -> tuple["CountRequest", "TableCounts | None"]:
        from bocage.cli.monitoring import count_file

        return count_file(model, path, self.reading, by)

    def predict(self, model: Model, path: str, output: Path | None, request: PredictionRequest) -> None:
        write_predictions(model, path, self.reading, request, output)


@contextmanager
def open_source(
    paths: Sequence[str | None], reading: ReadOptions, cluster: Cluster, outputs: Sequence[Path | None] = ()
) -> Iterator[DataSource]:
    """The first path decides. A cluster stays connected for the length of the block."""
    if paths[0] is None or not cluster.serves(paths[0], reading):
        yield FileSource(reading)
        return
    from bocage.cli.folders import open_folders

    with open_folders(cluster, paths, outputs) as source:
        yield source

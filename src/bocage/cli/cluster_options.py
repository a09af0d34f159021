"""Where a command works: here, or on a Dask cluster. Nothing of Dask is imported to find out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from bocage.cli.options import AS_FOUND, CLUSTER, Positive
from bocage.data.files.options import ReadOptions
from bocage.errors import BocageError

if TYPE_CHECKING:
    from bocage.model.model import Model


@dataclass(frozen=True)
class Cluster:
    """
    Parameters
    ----------
    scheduler
        The address of a Dask scheduler whose workers can read the Parquet files.
    workers
        Start this many Dask workers on this machine. A folder or a glob gets one per core by default.
    """

    scheduler: str | None = None
    workers: Positive = None

    def serves(self, file: str, reading: ReadOptions) -> bool:
        if self.scheduler and self.workers:
            raise BocageError("Give --scheduler or --workers, not both.")
        if not (self.scheduler or self.workers or _is_many(file)):
            return False
        if reading != AS_FOUND:
            raise BocageError("A cluster reads Parquet files as they are. Leave the reading options out.")
        return True

    @contextmanager
    def labelled(
        self, model: "Model", file: str | None, reading: ReadOptions, by: str | None = None
    ) -> Iterator[Any]:
        """The rows of a file with their targets: in memory, or on a cluster for the length of the block."""
        if file is not None and self.serves(file, reading):
            from bocage.cli.folders import labelled, read_files, working_on
            from bocage.cluster.studies import DaskRows

            with working_on(self, [file]):
                yield DaskRows(labelled(read_files(file), model.target.name))
        else:
            from bocage.cli.inputs import read_with_groups

            yield None if file is None else read_with_groups(model, file, reading, by)


def _is_many(file: str) -> bool:
    return Path(file).is_dir() or (any(sign in file for sign in "*?[") and not Path(file).exists())


HERE = Cluster()
ClusterOptions = Annotated[Cluster, Parameter(name="*", group=CLUSTER)]

"""The same learners and studies, on the partitions of a Dask table.

    runtime/    tasks on the workers, and sums of what they return
    table/      one pass agrees on kinds, levels and bins; a second encodes the rows, which get their folds
    tree/       trees and forests grow a level at a time, from sums
    boosting/   so do boosted trees

Every task is a pure function of data that never changes, so Dask may spill it, move it or run it again.
"""

from importlib.util import find_spec

from bocage.errors import BocageError

if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
    raise BocageError("Working on a cluster needs Dask. Install it with: pip install 'bocage[dask]'")

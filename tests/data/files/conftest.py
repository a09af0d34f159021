from pathlib import Path

import pytest
import xlsxwriter

from bocage.data.files import source
from bocage.data.files.formats import parquet


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes to a file, exactly, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def saved_column(saved):
    """Save cells as the column `x` of a tab-separated file, beside a row counter."""
    return lambda *cells: saved("n\tx\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)))


@pytest.fixture
def saved_workbook(tmp_path):
    """Save sheets, each a list of rows, as a workbook."""

    def save(**sheets):
        path = tmp_path / "table.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few lines span many blocks and batches."""
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", 24)
    monkeypatch.setattr(source, "BLOCK_BYTES", 16)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 4)


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[4] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder

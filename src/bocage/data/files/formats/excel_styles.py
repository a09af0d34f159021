"""Which columns of a workbook store 0.12 and show 12%. fastexcel does not read that."""

import io
import re
import zipfile
from pathlib import PurePosixPath
from xml.etree import ElementTree

_BUILT_IN_FORMATS = {"9", "10"}
#: In a number format, a % that is quoted, escaped or padded is only a sign, and scales nothing.
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def percent_columns(workbook: bytes, sheet: str) -> set[bytes]:
    """The letters of the columns in which a sheet shows a number as a percentage."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        if not (styles := _percent_styles(archive)):
            return set()
        cells = archive.read(_sheet_member(archive, sheet))
    # A cell of one of those styles, which holds something, and not text.
    pattern = rb'<(?:\w+:)?c (?=[^>]*\bs="(?:%b)")(?![^>]*\bt="[^n])[^>]*\br="([A-Z]+)[^>/]*><(?!/)'
    return set(re.findall(pattern % b"|".join(styles), cells))


def _percent_styles(archive: zipfile.ZipFile) -> list[bytes]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN_FORMATS | {
        custom.get("numFmtId")
        for custom in styles.iterfind("{*}numFmts/*")
        if "%" in _LITERALS.sub("", custom.get("formatCode", ""))
    }
    in_order = styles.iterfind("{*}cellXfs/*")
    return [b"%d" % index for index, style in enumerate(in_order) if style.get("numFmtId") in formats]


def _sheet_member(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    attributes = {entry.get("name"): entry.attrib for entry in sheets}[sheet]
    # The namespace differs between strict and transitional workbooks.
    relation = {key.rpartition("}")[2]: value for key, value in attributes.items()}["id"]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.get("Target", "") for link in links}[relation]
    return str(PurePosixPath("/xl", target)).lstrip("/")

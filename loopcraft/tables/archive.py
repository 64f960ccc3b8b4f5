"""A workbook's ZIP archive, from which a small file cannot draw endless work or memory."""

from collections import Counter
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from loopcraft.errors import UsageError
from loopcraft.tables.table import MOST_UNPACKED_BYTES

# A sheet is opened for its size, for its header, for its formulas and for its rows.
_MOST_OPENINGS = 8


class Room:
    """What a file may still unpack to."""

    def __init__(self, name: str) -> None:
        self.name, self._left = name, MOST_UNPACKED_BYTES

    def take(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            most = MOST_UNPACKED_BYTES // 1_000_000
            raise UsageError(f"{self.name} unpacks to more than {most} MB. Split it.")


class Archive(ZipFile):
    def __init__(self, content: bytes) -> None:
        super().__init__(BytesIO(content))
        self._openings: Counter[str] = Counter()

    def open(self, name: str | ZipInfo, *arguments: Any, **options: Any) -> BytesIO:
        part = name if isinstance(name, ZipInfo) else self.getinfo(name)
        self._openings[part.filename] += 1
        if self._openings[part.filename] > _MOST_OPENINGS:
            raise BadZipFile("one part stands for many")
        # Python unpacks other methods, and a part that is read whole, past their stated size.
        if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadZipFile("no spreadsheet packs a part so")
        with super().open(part) as file:
            return BytesIO(file.read(part.file_size))

"""Opening a transcript as UTF-8 bytes, however it is kept. Offsets count these bytes."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from rowen.files import encoding_of

BUFFER_BYTES = 1 << 18
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
ZSTANDARD_MARK = b"\x28\xb5\x2f\xfd"


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    with open(path, "rb", buffering=BUFFER_BYTES) as file:
        head = file.read(4)
        file.seek(0)
        if head.startswith(UTF16_MARKS):
            yield io.BytesIO(file.read().decode(encoding_of(head), "replace").encode())
        elif head == ZSTANDARD_MARK:
            yield io.BufferedReader(Decompressed(file), BUFFER_BYTES)
        else:
            yield file


class Decompressed(io.RawIOBase):
    """A Zstandard file that seeks backwards by starting again, so that no copy is needed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._rewind()

    def _rewind(self) -> None:
        import zstandard

        self._file.seek(0)
        self._damage = zstandard.ZstdError
        self._reader = zstandard.ZstdDecompressor().stream_reader(
            self._file, read_across_frames=True, closefd=False
        )

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._reader.tell()

    def readinto(self, buffer: Any) -> int:
        try:
            return self._reader.readinto(buffer)
        except self._damage as error:
            raise OSError(f"its Zstandard data is damaged ({error})") from None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = {io.SEEK_SET: 0, io.SEEK_CUR: self.tell(), io.SEEK_END: sys.maxsize}[whence]
        target += offset
        if target < self.tell():
            self._rewind()
        while self.tell() < target and self.read(min(target - self.tell(), BUFFER_BYTES)):
            pass
        return self.tell()

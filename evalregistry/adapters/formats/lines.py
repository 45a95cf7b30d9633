"""Text files of no known format: one segment or value a line, or a table."""

import re
from collections.abc import Iterable, Iterator

from evalregistry.adapters.base import Adapter, Reference, Source
from evalregistry.adapters.delimited.reader import read_delimited
from evalregistry.adapters.formats.claimed import read_if_claimed
from evalregistry.adapters.formats.json import read_json, read_json_lines
from evalregistry.adapters.memory.frames import batch_of
from evalregistry.adapters.opening import TextFile, first_and_all, name_of
from evalregistry.adapters.selection import is_whole, whole
from evalregistry.data.batch import Batch
from evalregistry.data.columns import objects
from evalregistry.errors import InputError

_NOT_TEXT = (
    *(".xls", ".xlsb", ".ods", ".numbers", ".pkl", ".pickle", ".pt", ".h5", ".mat", ".rds"),
    *(".zip", ".gz", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst"),
)


class PlainText(Adapter):
    """Also reads standard input, and files whose extension no adapter claims."""

    name = "lines"
    suffixes = (".txt",)

    def read(self, source: Source) -> Iterable[Batch]:
        file = name_of(source.data)
        if (suffix := Reference(source.data).suffix) in _NOT_TEXT:
            raise InputError(
                f"{file} is a {suffix} file, which no adapter reads. Unpack it, or save it as CSV, "
                "Parquet, .xlsx or .npz."
            )
        first, blocks = first_and_all(source.data, source.encoding)
        if is_whole(source) and all(source.type_of(role) == "text" for role in whole(source)):
            return _segments(whole(source), blocks, file)
        if batches := read_if_claimed(source, first, blocks):
            return batches
        if re.match(rb'\s*\{ *".*\}\s*\n', first):
            return read_json_lines(source, blocks, file)
        if re.match(rb'\s*(\[\s*)?\{\s*"', first):
            return read_json(source, blocks, file)
        return read_delimited(source, blocks, TextFile(file), is_table=False)


def _segments(roles: list[str], blocks: Iterable[bytes], file: str) -> Iterator[Batch]:
    """Read every line as one segment of text, exactly as it stands, even if it is empty."""
    line, text = 1, ""
    for block in blocks:
        text = block.decode().replace("\r\n", "\n").removesuffix("\n")
        segments = objects(text.split("\n"))
        lines = range(line, line := line + len(segments))
        chosen = {role: [0] for role in roles}
        yield batch_of(chosen, range(1), lambda *_, column=segments: column, file, lines)
    if line == 2 and "\r" in text.strip():
        raise InputError(
            f"{file} is one line with carriage returns in it. End each segment with a line feed."
        )

"""SQuAD's JSON, which KorQuAD, XQuAD, MLQA and many others share."""

import itertools
from typing import Any

import attrs
import orjson

import evalregistry as er


def with_questions(source: er.Source) -> er.Source:
    """Replace such a file by a table of ids and answers, for the core to join on the ids."""
    if source.data is not None and "target" in source.roles:
        return source
    file = er.reference(source.roles.get("target", source.data))
    if not (file and file.suffix == ".json" and file.column is None and file.path.is_file()):
        return source
    blocks = er.text_blocks(file.path, source.encoding)
    first = next(blocks, b"")
    if b'"paragraphs":' not in first.replace(b'" :', b'":') or b'"qas"' not in first:
        return source
    ids, answers = _read(b"".join(itertools.chain([first], blocks)), str(file.path))
    key = source.roles.get("id", "id")
    if not isinstance(key, str) or key == "@position":
        target: Any = answers
    else:
        target = {key: ids, "answers": answers}
    return attrs.evolve(source, data=None, roles={**source.roles, "target": target, "id": key})


def _read(text: bytes, name: str) -> tuple[list[Any], list[list[str]]]:
    try:
        paragraphs = (part for page in orjson.loads(text)["data"] for part in page["paragraphs"])
        questions = [question for paragraph in paragraphs for question in paragraph["qas"]]
        answers = [[answer["text"] for answer in question["answers"]] for question in questions]
        return [question["id"] for question in questions], answers
    except (ValueError, TypeError, KeyError) as error:
        cause = f"the field {error} is lacking" if isinstance(error, KeyError) else error
        raise er.InputError(
            f"Cannot read {name} as SQuAD's JSON: {cause}. Check that the file is whole, and that "
            "each question under data, paragraphs and qas has an id and a list of answers."
        ) from None

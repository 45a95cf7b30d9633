"""Every reader takes Korean text as editors save it, under any file name."""

import json

import pytest
import xlsxwriter

ROWS = [("정답", "예측"), ("개", "개"), ("새", "개"), ("새", "새"), ("개", "개")]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
TABLE = "run FILE -m accuracy --target 정답 --prediction 예측"
RANKING = "run -m mrr --target qrels.txt --prediction FILE"
READERS = {
    "t.csv": ("\n".join(map(",".join, ROWS)), TABLE, 0.75),
    "t.jsonl": ("\n".join(json.dumps(each, ensure_ascii=False) for each in RECORDS), TABLE, 0.75),
    "t.json": (json.dumps(RECORDS, ensure_ascii=False, indent=1), TABLE, 0.75),
    "labels.txt": ("개\n개\n새\n개", "run -m accuracy --target y.txt --prediction FILE", 0.75),
    "text.txt": ("개\n개\n새\n개", "run -m exact_match --target y.txt --prediction FILE", 0.75),
    "run.txt": ("질의 Q0 개 1 2.5 s\n질의 Q0 새 2 1.5 s", RANKING, 0.5),
    "run.json": ('{"질의": {\n"개": 2.5,\n"새": 1.5}}', RANKING, 0.5),
}
FOLDER = "내 결과 [2] (final)"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp949"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", READERS)
def test_text_files(cli, folder, name, end, encoding):
    text, command, expected = READERS[name]
    (folder / "y.txt").write_text("개\n새\n새\n개\n", encoding)
    (folder / "qrels.txt").write_text("질의 0 새 1\n", encoding)
    (file := folder / f"{FOLDER} {name}").write_text(text + "\n", encoding, newline=end)
    arguments = [file if word == "FILE" else word for word in f"{command} --format json".split()]
    if encoding == "cp949":
        cli("", *arguments).refused("--encoding")
        arguments += ["--encoding", "cp949"]
    assert cli("", *arguments).values == [expected]


def test_a_workbook_its_evaluation_and_the_result(cli, folder):
    (place := folder / FOLDER).mkdir()
    with xlsxwriter.Workbook(place / "예측 [1].xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
    declared = (
        "metrics = ['accuracy']\ndata = '예측 [1].xlsx'\ntarget = '정답'\nprediction = '예측'"
    )
    (place / "평가 [1].toml").write_text(declared, "utf-8")
    assert cli("run", place / "평가 [1].toml", "--output", place / "결과 [1].json").status == 0
    assert cli("report --format json", place / "결과 [1].json").values == [0.75]

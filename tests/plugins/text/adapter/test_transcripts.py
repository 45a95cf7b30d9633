"""Lines with ids: they are joined on them where declared, and refused where not."""

import gzip
import random
from pathlib import Path

import pandas as pd
import pytest

import evalregistry as er

# Three edits in eight words.
SAID = ["open the door", "close it now", "thank you"]
HEARD = ["open a door", "close it now", "thanks"]
IDS = ["s1-u1", "s1-u2", "s2-u1"]
WER = 3 / 8


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(form, texts, ids=IDS):
    return [form.format(id=name, text=text) for name, text in zip(ids, texts, strict=False)]


def written(name, texts):
    Path(name).write_text("".join(f"{text}\n" for text in texts), "utf-8")
    return name


def files(form, suffix="txt", ids=IDS, heard=HEARD):
    """A target, and a prediction in the opposite order."""
    return {
        "target": written(f"ref.{suffix}", lines(form, SAID, ids)),
        "prediction": written(f"hyp.{suffix}", lines(form, heard, ids)[::-1]),
    }


def wer(metric="wer", *data, **arguments):
    return er.evaluate(metric, *data, **arguments).results[0].value


@pytest.mark.parametrize(
    ("metric", "form", "suffix"),
    [
        ("wer", "{text} ({id})", "trn"),
        ("wer", " {text}\t({id}) \r", "TRN"),
        ("wer", ";; a comment\n{text}({id})\n", "trn"),
        ("wer(ids=last)", "{text} ({id})", "txt"),
        ("wer(ids=last)", "{text} {id}", "txt"),
        ("wer(ids=first)", "{id} {text}", "txt"),
        ("wer(ids=first)", "{id}\t{text}\n", "kaldi"),
    ],
)
def test_lines_are_joined_on_their_ids(metric, form, suffix):
    assert wer(metric, **files(form, suffix)) == WER


def test_the_two_sides_may_come_in_different_forms():
    target = files("{text} ({id})", "trn")["target"]
    kaldi = written("text", lines("{id} {text}", HEARD))
    Path("hyp.trn.gz").write_bytes(gzip.compress(Path("hyp.trn").read_bytes()))
    pd.DataFrame({"utt": IDS, "text": HEARD})[::-1].to_csv("hyp.csv", index=False)
    assert wer(target=target, prediction="hyp.trn.gz") == WER
    assert wer("wer(ids=first)", target=target, prediction=kaldi) == WER
    assert wer(target=target, prediction=dict(zip(IDS, HEARD, strict=True))) == WER
    assert wer(target=target, prediction="hyp.csv:text", id="utt") == WER
    assert wer(target=target, prediction=HEARD, id="@position") == WER
    with pytest.raises(er.InputError, match="target have ids, but prediction is not known to"):
        wer(target=target, prediction=kaldi)


def test_lists_and_columns_take_the_option_too():
    said, heard = lines("{id} {text}", SAID), lines("{id} {text}", HEARD)
    assert wer("wer(ids=first)", target=said, prediction=heard[::-1]) == WER
    assert wer("wer(ids=first)", pd.DataFrame({"target": said, "prediction": heard})) == WER
    with pytest.raises(er.InputError, match="has the id 's2-u1', but its target has 's1-u1'"):
        wer("wer(ids=first)", {"target": said, "prediction": heard[::-1]})


def test_a_tab_separated_table_is_joined_on_its_column():
    roles = {role: f"{file}:1" for role, file in files("{id}\t{text}", "tsv").items()}
    assert wer(**roles, id=0) == WER


def test_several_files_of_references_are_joined_on_their_ids():
    roles = files("{text} ({id})", "trn")
    other = written("other.trn", ["thanks (s2-u1)"])
    assert wer(target=[roles["target"], other], prediction=roles["prediction"]) == 1 / 7


def test_slices_samples_updates_and_comparisons_follow_the_ids():
    roles = files("{id} {text}")
    speakers = written("utt2spk", ["s2-u1 s2", "s1-u2 s1", "s1-u1 s1"])
    result = er.evaluate(["wer(ids=first)", "cer"], **roles, by=f"{speakers}:1", samples=True)
    assert [row.value for row in result.results if row.metric != "cer"] == [WER, 1 / 6, 1]
    assert list(result.samples()["id"]) == IDS
    assert result["cer"] == wer("cer", target=SAID, prediction=HEARD)

    accumulator = er.Composer("wer(ids=first)").accumulator()
    for said, heard in zip(lines("{id} {text}", SAID), lines("{id} {text}", HEARD), strict=True):
        accumulator.update(target=[said], prediction=[heard])
    assert accumulator.compute().results[0].value == WER

    systems = {"old": {"prediction": roles["prediction"]}, "new": {"prediction": roles["target"]}}
    compared = er.compare("wer(ids=first)", target=roles["target"], systems=systems)
    assert compared.comparisons[0].difference == -WER


def test_an_id_alone_is_an_empty_text():
    assert wer("wer(ids=first)", **files("{id} {text}", heard=[*SAID[:2], ""])) == 2 / 8
    assert wer(**files("{text} ({id})", "trn", heard=[*SAID[:2], ""])) == 2 / 8


def test_an_id_that_the_prediction_lacks_is_an_error_or_an_empty_text():
    roles = files("{text} ({id})", "trn", heard=SAID[:2])
    with pytest.raises(er.InputError, match="lacks the id 's2-u1'"):
        wer(**roles)
    assert wer(**roles, missing="wrong") == 2 / 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["a (u1)", "b (u1)"], "line 2.* repeats the id 'u1'"),
        (["a (u1)", "b"], "line 2.* does not end in an id"),
        (["a { b / c } (u1)"], "alternatives '{ b / c }'"),
        ([";; nothing"], "no line with an id"),
    ],
)
def test_a_bad_trn_file_is_refused_with_its_line(text, message):
    with pytest.raises(er.InputError, match=message):
        wer(target=written("ref.trn", text), prediction=written("hyp.trn", ["a (u1)"]))


def test_metrics_must_agree_on_the_place_of_the_ids():
    with pytest.raises(er.UsageError, match="ids=first and ids=last"):
        wer(["wer(ids=first)", "cer(ids=last)"], **files("{id} {text}"))


@pytest.mark.parametrize(
    ("form", "place"),
    [
        ("{id} {text}", "first"),
        ("{id}\t{text}", "first"),
        ("{text} ({id})", "last"),
        ("{text} {id}", "last"),
    ],
)
@pytest.mark.parametrize(
    "ids",
    [IDS, ["4k0c0301", "4k0c0302", "4k0c0303"], ["1", "2", "3"], ["utt_a", "utt_b", "utt_c"]],
)
def test_ids_that_nobody_declared_are_refused(form, place, ids):
    roles = files(form, ids=ids)
    with pytest.raises(er.InputError, match=f"ids={place}"):
        wer(**roles)
    assert wer(f"wer(ids={place})", **roles) == WER
    assert wer("wer(verbatim=true)", **roles) > WER


def test_ids_are_noticed_in_lists_and_columns_and_on_one_side_alone():
    roles = {"target": lines("{id} {text}", SAID), "prediction": lines("{id} {text}", HEARD)}
    with pytest.raises(er.InputError, match="start with ids"):
        wer(**roles)
    with pytest.raises(er.InputError, match="start with ids"):
        wer("wer", pd.DataFrame(roles))
    target = written("text", [f"utt{number} a b" for number in range(12)])
    with pytest.raises(er.InputError, match=r"target.* start with ids"):
        wer(target=target, prediction=written("hyp", ["a c"] * 12))


def test_many_lines_show_even_ids_that_look_like_words():
    ids = [first + second for first in "abcdefgh" for second in "abcdefgh"]
    target = written("ref", lines("{id} {text}", SAID * 30, ids))
    with pytest.raises(er.InputError, match="start with ids"):
        wer(target=target, prediction=written("hyp", lines("{id} {text}", HEARD * 30, ids)))


_RANDOM = random.Random(0)
_CODES = [[f"w{_RANDOM.randrange(10**6)}" for _ in range(4)] for _ in range(20)]


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        (
            ["The cat sat", "It rains here", "We left early"],
            ["The dog sat", "It is here", "We go early"],
        ),
        (["A320 jets landed"], ["A320 jets land"]),
        (["1999 was wet", "2004 was dry", "2010 was hot"], ["1999 is wet", "2005 is dry", "It is"]),
        (["Born in 1999.", "Left in 2004.", "Died in 2010."], ["b 1999.", "l 2004.", "d 2010."]),
        (["17", "4", "230"], ["4", "17", "230"]),
        (["u1 the same", "u2 on both", "u3 sides"], ["u1 the same", "u2 on both", "u3 sides"]),
        (["1 4 5 6", "2 7 7", "3 0 9"], ["1 4 4 6", "2 7 7", "3 9"]),
        ([" ".join(row) for row in _CODES], [" ".join(row[:1] + row[2:]) for row in _CODES]),
        (["", " ", "a b"], ["", "", "a c"]),
    ],
)
def test_ordinary_lines_are_not_taken_for_ids(said, heard):
    expected = wer("wer(verbatim=true)", target=said, prediction=heard)
    assert wer(target=said, prediction=heard) == expected
    assert wer(target=written("ref", said), prediction=written("hyp", heard)) == expected


def test_a_service_without_files_opens_no_transcript():
    roles = files("{text} ({id})", "trn")
    composer = er.Composer("wer(ids=last)", files=False)
    for target in roles["target"], [Path(roles["target"])], [roles["target"]]:
        with pytest.raises(er.Error, match="files"):
            composer.run(target=target, prediction=roles["prediction"])
    table = {"said": ["a b (u1)"], "heard": ["a c (u1)"]}
    assert composer.run(table, target="said", prediction="heard").results[0].value == 0.5
    # In a list, the name of a file is only a text.
    assert er.evaluate("wer", target=["ref.trn"], prediction=["ref.trn"], files=False)["wer"] == 0


def test_the_first_word_is_not_taken_for_the_whole_transcript():
    roles = {role: f"{file}:1" for role, file in files("{id} {text}").items()}
    with pytest.raises(er.InputError, match="ids=first"):
        wer(**roles, id=0)

import gzip
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalregistry as er
from tests.plugins.detection.scenes import as_dicts, evaluated, image, scene, value

BOX = [10, 10, 30, 50]
VOC = """<annotation><object><name>traffic light</name><difficult>0</difficult>
<part><name>lamp</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>
<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>30.0</xmax><ymax>50</ymax></bndbox></object>
<object><name>traffic light</name><difficult>1</difficult>
<bndbox><xmin>60</xmin><ymin>60</ymin><xmax>90</xmax><ymax>90</ymax></bndbox></object></annotation>"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder(name, suffix=".txt", **files):
    Path(name).mkdir(exist_ok=True)
    for stem, text in files.items():
        Path(name, stem + suffix).write_bytes(text.encode())
    return name


@pytest.fixture(scope="module")
def coco():
    truth, results = scene(4)
    return truth, results, pytest.approx(evaluated(truth, results).stats[0], abs=1e-9)


def test_coco_json_is_known_by_its_content_as_a_list_or_a_whole_document(coco):
    truth, results, expected = coco
    Path("truth.txt").write_text(json.dumps(truth), "utf-8-sig")
    Path("results.json.gz").write_bytes(gzip.compress(json.dumps(results).encode()))
    assert value("coco_ap", "truth.txt", "results.json.gz") == expected
    assert value("coco_ap", truth, truth | {"annotations": results}) == expected


def test_loaded_results_may_hold_arrays_and_numbers_as_text(coco):
    truth, results, expected = coco
    arrays = [{key: np.array(own)[()] for key, own in result.items()} for result in results]
    assert value("coco_ap", truth, arrays) == expected
    assert (
        value("coco_ap", truth, [own | {"score": str(own["score"])} for own in results]) == expected
    )


def test_a_coco_target_pairs_with_dicts_by_id_and_with_files_by_name(coco):
    truth, results, expected = coco
    target, prediction = as_dicts(truth, results)
    assert value("coco_ap", truth, prediction) == value("coco_ap", target, results) == expected
    listed = [own | {"image_id": np.array([key])} for key, own in prediction.items()]
    assert value("coco_ap", truth, listed[::-1]) == expected
    assert (
        value("coco_ap", [own | {"image_id": key} for key, own in target.items()], listed[::-1])
        == expected
    )
    files = {}
    for own in results:
        line = " ".join(map(str, [f"c{own['category_id']}", own["score"], *own["bbox"]]))
        files[f"{own['image_id']:03}"] = files.get(f"{own['image_id']:03}", "") + line + "\n"
    assert value("coco_ap(box_format=xywh)", truth, folder("found", **files)) == expected


def test_annotation_ids_mean_nothing_and_a_set_ignore_is_noted(coco):
    truth, results, expected = coco
    objects = [own | {"id": 0, "ignore": 1} for own in truth["annotations"]]
    (row,) = er.evaluate(
        "coco_ap", target=truth | {"annotations": objects}, prediction=results
    ).results
    assert row.value == expected
    assert any("'ignore'" in note for note in row.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"category_id": 0}, r"annotation 1 \(image \d+\) has the category 0, which the target"),
        ({"image_id": 999}, "target lacks the id '999'"),
        ({"bbox": [1, 1, -5, 5]}, "negative width"),
        ({"bbox": [1, 1, 5]}, "3 numbers in its bbox"),
        ({"bbox": [np.nan, 1, 5, 5]}, "not finite"),
        ({"bbox": None}, "has no bbox"),
        ({"score": np.nan}, "has no score"),
        ({"score": "high"}, r"not COCO JSON.*\$\[0\].score"),
    ],
)
def test_a_bad_result_is_refused_by_its_place(coco, change, message):
    truth, results, _ = coco
    with pytest.raises(er.InputError, match=message):
        value("coco_ap", truth, [results[0] | change, *results[1:]])


def test_swapped_cut_off_and_differently_numbered_documents_are_refused(coco):
    truth, results, _ = coco
    with pytest.raises(er.InputError, match="looks like results"):
        value("coco_ap", results, truth)
    Path("cut.json").write_text(json.dumps(results)[:-9])
    with pytest.raises(er.InputError, match=r"cut\.json\) is not COCO JSON"):
        value("coco_ap", truth, "cut.json")
    other = {"annotations": results, "categories": [{"id": 1, "name": "c2"}]}
    with pytest.raises(er.InputError, match="category 1 is 'c2' in prediction, but 'c1'"):
        value("coco_ap", truth, other)
    with pytest.raises(er.UsageError, match="no class 'c3'"):
        value("coco_ap(labels=[c3])", truth, results)


def test_results_written_as_corners_are_refused(coco):
    truth, results, _ = coco
    with pytest.raises(er.InputError, match="look like corners"):
        value("coco_ap", truth, [own | {"bbox": [90, 80, 140, 120]} for own in results])


@pytest.mark.parametrize(
    ("box_format", "box"), [("xyxy", BOX), ("xywh", [10, 10, 20, 40]), ("cxcywh", [20, 30, 20, 40])]
)
def test_xml_pairs_with_text_in_each_box_format(box_format, box):
    truth = folder("truth", ".xml", a=VOC, b="<annotation/>")
    found = folder("found", a=f"\r\ntraffic light .88 {' '.join(map(str, box))}\r\n")
    assert value(f"coco_ap(box_format={box_format})", truth, found) == 1


def test_text_needs_a_box_format_and_numbers_need_names():
    truth, found = folder("truth", ".xml", a=VOC), folder("found", a="1 0.9 10 10 30 50")
    with pytest.raises(er.UsageError, match="Set box_format"):
        value("voc_ap", truth, found)
    with pytest.raises(er.InputError, match=r"none in common.*names="):
        value("voc_ap(box_format=xyxy)", truth, found)
    with pytest.raises(er.InputError, match=r"line 1, has the class 1, but names"):
        value("voc_ap(box_format=xyxy, names=[car])", truth, found)
    options = {"box_format": "xyxy", "names": ["car", "traffic light"]}
    assert value("voc_ap(labels=[1])", truth, found, options=options) == 1


def test_only_in_yolo_may_an_image_lack_a_label_file():
    truth = folder("truth", a="0 .5 .5 .2 .2", classes="cat\ndog")
    found = folder("found", a="0 .5 .5 .2 .2 .8", b="0 .5 .5 .2 .2 .9")
    assert value("coco_ap(box_format=yolo)", truth, found) == 0.5
    with pytest.raises(er.InputError, match="lacks the id 'b'"):
        value("coco_ap(box_format=cxcywh)", truth, found)
    with pytest.raises(er.InputError, match="lacks the id 'c'"):
        value("coco_ap(box_format=yolo)", truth, folder("other", c="0 .5 .5 .2 .2 .9"))


def test_pixels_against_normalised_boxes_are_refused():
    found = folder("found", a="0 .5 .5 .2 .2 .8")
    with pytest.raises(er.InputError, match="in pixels, but box_format=yolo"):
        value("coco_ap(box_format=yolo)", folder("xml", ".xml", a=VOC), found)
    with pytest.raises(er.InputError, match="line 1, has a box in pixels"):
        value("coco_ap(box_format=yolo)", folder("text", a="0 20 30 20 40"), found)
    with pytest.raises(er.InputError, match=r"prediction \(row 1, index 0\) are normalised"):
        value("coco_ap", [image(BOX)], [image([0.1, 0.1, 0.3, 0.5], scores=[1])])


@pytest.mark.parametrize("line", ["cat 1 2 3", "cat 1 2 3 4 5", "cat 1,5 2 3 4", "cat 1 2 3 nan"])
def test_a_bad_line_is_refused_by_its_number(line):
    truth = folder("truth", a=f"cat 1 2 3 4 difficult\n{line}")
    with pytest.raises(er.InputError, match=r"a\.txt, line 2"):
        value("voc_ap(box_format=xyxy)", truth, folder("found"))


@pytest.mark.parametrize("entity", ['"cat"', 'SYSTEM "name.txt"'])
def test_xml_entities_are_not_expanded(entity):
    Path("name.txt").write_text("cat")
    text = f"<!DOCTYPE annotation [<!ENTITY name {entity}>]>" + VOC.replace(
        "traffic light", "&name;"
    )
    with pytest.raises(er.InputError, match="entities are never expanded"):
        value("voc_ap", folder("truth", ".xml", a=text), folder("found"))


def test_folders_are_read_a_few_files_at_a_time():
    name = "long" * 2500
    truth = folder("truth", **{f"{n}": f"{name} 1 1 5 5" for n in range(500)})
    found = folder("found", **{f"{n}": f"{name} 0.5 1 1 5 5" for n in range(500)})
    value("coco_ap(box_format=xyxy)", folder("one", a="a 1 1 5 5"), folder("none"))
    tracemalloc.start()
    try:
        assert value("coco_ap(box_format=xyxy)", truth, found) == 1
        assert tracemalloc.get_traced_memory()[1] < 0.2 * 1000 * len(name)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (image([50, 50, 10, 10], scores=[1]), "index 0.*negative width.*box_format"),
        (image(BOX), "has no 'scores'"),
        (image(BOX, scores=[1, 1]), r"scores of shape \(2,\), where \(1,\) belongs"),
        (image(BOX, labels=[], scores=[]), "has boxes, but no labels"),
        (image(BOX, labels=[None], scores=[1]), "has no class"),
        (image(BOX, [1, 2], scores=[1, 1]), "unequal lengths"),
        (image(BOX, scores=["high"]), "not numbers"),
        (None, "not a dict"),
    ],
)
def test_a_bad_update_is_refused_and_leaves_the_accumulator_whole(found, message):
    accumulator = er.Composer("coco_ap").accumulator()
    accumulator.update(target=[image(BOX)], prediction=[image(BOX, scores=[1])])
    with pytest.raises(er.InputError, match=message):
        accumulator.update(target=[image(BOX)], prediction=[found])
    assert accumulator.compute()["coco_ap"] == 1


def test_other_numbers_of_keypoints_need_sigmas():
    person = {"keypoints": [[[10, 10, 2], [40, 60, 2], [0, 0, 0]]], "labels": [1]}
    found = person | {"keypoints": [[[10, 10], [40, 60], [9, 9]]], "scores": [1]}
    assert value("coco_ap(match=keypoints, sigmas=[.1, .1, .1])", [person], [found]) == 1
    with pytest.raises(er.InputError, match=r"3 keypoints.*sigmas"):
        value("coco_ap(match=keypoints)", [person], [found])


def test_a_table_may_hold_the_dicts_in_its_cells():
    rows = [{"truth": image(BOX), "found": image(BOX, scores=[1]), "site": site} for site in "ab"]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = er.evaluate("coco_ap", "rows.jsonl", target="truth", prediction="found", by="site")
    assert [(row.value, row.n) for row in result.results] == [(1, 2), (1, 1), (1, 1)]


def test_no_file_is_opened_when_files_are_turned_off():
    with pytest.raises(er.InputError, match="files are turned off"):
        value("voc_ap", folder("truth", ".xml", a=VOC), folder("found"), files=False)


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.parquet"])
def test_structs_named_target_and_prediction_are_read_whole(coco, name):
    target, prediction = as_dicts(*coco[:2])
    rows = [
        {"image": key}
        | {
            role: {field: values.tolist() for field, values in side[key].items()}
            for role, side in [("target", target), ("prediction", prediction)]
        }
        for key in target
    ]
    frame = er.import_polars().DataFrame(rows)
    frame.write_parquet("rows.parquet")
    frame.write_ndjson("rows.jsonl")
    assert er.evaluate("coco_ap", name, id="image")["coco_ap"] == coco[2]


@pytest.mark.parametrize("match", ["mask", "keypoints"])
def test_boxes_alone_are_refused_for_another_match(coco, match):
    folders = folder("truth", ".xml", a=VOC), folder("found", a="cat 0.9 10 10 30 50")
    with pytest.raises(er.InputError, match=f"only boxes. For match={match}"):
        value(f"coco_ap(match={match}, box_format=xyxy)", *folders)
    boxes = [{key: own[key] for key in ("image_id", "category_id", "bbox")} for own in coco[1]]
    with pytest.raises(er.InputError, match="compare boxes with match=box"):
        value(f"coco_ap(match={match})", coco[0] | {"annotations": boxes}, coco[1])


@pytest.mark.parametrize(
    ("line", "right", "wrong"),
    [("0 {} 0.9", "yolo", "cxcywh"), ("0 {} 0.9", "yolo", "xywh"), ("0 0.9 {}", "cxcywh", "yolo")],
)
def test_normalised_text_in_another_format_is_refused(line, right, wrong):
    random = np.random.default_rng(0)
    numbers = np.hstack([random.uniform(0.3, 0.7, (20, 2)), random.uniform(0.1, 0.6, (20, 2))])
    boxes = [" ".join(map(str, box)) for box in numbers]
    truth = folder("truth", a="\n".join(map("0 {}".format, boxes)))
    found = folder("found", a="\n".join(map(line.format, boxes)))
    assert value(f"coco_ap(box_format={right})", truth, found) == pytest.approx(1)
    with pytest.raises(er.InputError, match=f"With box_format={right}, none does"):
        value(f"coco_ap(box_format={wrong})", truth, found)


def test_pixels_with_the_score_last_are_refused():
    folders = folder("truth", a="cat 5 5 50 50"), folder("found", a="cat 5 5 50 50 0.9")
    with pytest.raises(er.InputError, match=r"a\.txt, line 1.*end in their scores"):
        value("coco_ap(box_format=xywh)", *folders)


def test_a_long_file_is_read_in_order_and_a_bad_record_is_named_by_its_place_in_all_of_it():
    truth = {"images": [{"id": n} for n in range(2500)]}
    truth["annotations"] = [
        {"image_id": n, "category_id": 1, "bbox": [n, 0, 2, 2]} for n in range(2500)
    ]
    results = [own | {"score": 1} for own in truth["annotations"][::-1]]
    results[7]["image_id"] = str(results[7]["image_id"])
    Path("results.json").write_text(json.dumps(results))
    assert value("coco_ap", truth, "results.json") == 1
    results[2100]["score"] = "high"
    Path("results.json").write_text(json.dumps(results))
    for given in results, "results.json":
        with pytest.raises(er.InputError, match=r"\$\[2100\].score"):
            value("coco_ap", truth, given)


def test_arrays_with_unnamed_columns_are_refused_with_the_way_to_name_them(coco):
    truth, results, expected = coco
    rows = np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results])
    with pytest.raises(er.InputError, match=r"7 columns.*'bbox': row\[1:5\]"):
        value("coco_ap", truth, rows)
    advised = [
        {"image_id": int(row[0]), "bbox": row[1:5], "score": row[5], "category_id": int(row[6])}
        for row in rows
    ]
    assert value("coco_ap", truth, advised) == expected
    with pytest.raises(er.InputError, match=r"shape \(3, 6\).*'boxes': rows"):
        value("coco_ap", [image(BOX)], [np.ones((3, 6))])


def test_yolo_detectors_are_compared_on_every_image_that_either_has_a_file_for():
    hit, alarm = "0 .5 .5 .2 .2 .8", "0 .5 .5 .2 .2 .9"
    systems = {"old": folder("old", a=hit, b=alarm, c=alarm), "new": folder("new", a=hit, d=alarm)}
    truth = folder("truth", a="0 .5 .5 .2 .2")
    result = er.compare("coco_ap(box_format=yolo)", target=truth, systems=systems)
    assert [(row.value, row.n) for row in result.results] == [(pytest.approx(1 / 3), 4), (0.5, 4)]


@pytest.mark.parametrize(("label", "filler"), [(-1, -1), (-100, -1), (-1, 0), (-1.0, -100)])
@pytest.mark.parametrize("match", ["box", "mask"])
def test_padding_is_no_object_and_no_detection(label, filler, match):
    masks = np.array([np.ones((4, 4)), np.zeros((4, 4))], bool)
    padded = {"boxes": [BOX, [filler] * 4], "labels": [1, label], "masks": masks}
    empty = {"boxes": [[filler] * 4], "labels": [label], "masks": masks[1:]}
    found = [empty | {"scores": [1]}, padded | {"scores": [0.9, 1]}]
    assert value(f"coco_ap(match={match})", [empty, padded], found) == 1
    assert value("detection_f1", [empty, padded], found) == 1


@pytest.mark.parametrize(("label", "filler"), [(0, 0), (0, -1), (80, 0)])
@pytest.mark.parametrize("match", ["box", "mask"])
def test_a_row_with_nothing_in_it_is_padding_whatever_its_label(label, filler, match):
    masks = np.array([np.ones((4, 4)), np.zeros((4, 4))], bool)
    padded = {"boxes": [BOX, [filler] * 4], "labels": [0, label], "masks": masks}
    found = [padded | {"scores": [0.9, 0]}]
    assert value(f"coco_ap(match={match})", [padded], found) == 1


def test_a_box_of_zeros_counts_if_it_has_a_score_or_a_mask():
    target = {"boxes": [BOX], "labels": [0]}
    found = {"boxes": [[0] * 4, BOX], "labels": [0, 0], "scores": [0.9, 0.8]}
    assert value("coco_ap", [target], [found]) == 0.5
    masked = {"boxes": [[0] * 4], "labels": [0], "masks": np.ones((1, 4, 4), bool)}
    assert value("coco_ap(match=mask)", [masked], [masked | {"scores": [0.9]}]) == 1
    assert value("coco_ap", [masked], [masked | {"scores": [0.9]}]) == 0


def test_a_negative_class_with_a_real_box_is_refused():
    target = [{"boxes": [[-1] * 4, BOX], "labels": [-1, -1]}]
    with pytest.raises(er.InputError, match="object 1 has the class -1, which usually marks"):
        value("coco_ap", target, [{"labels": []}])


def one_found():
    """Two images with an object each, which is found only in the first."""
    target = [{"boxes": [BOX], "labels": [label]} for label in (1, 2)]
    return target, [target[0] | {"scores": [0.9]}, {"labels": []}]


def recalls(target, prediction, **arguments):
    result = er.evaluate("detection_recall", target=target, prediction=prediction, **arguments)
    return [row.value for row in result.results]


def test_two_series_follow_the_rule_for_tables():
    target, found = (pd.Series(side, ["a", "b"]) for side in one_found())
    assert recalls(target, found) == recalls(target, found.tolist()) == [0.5]
    with pytest.raises(er.InputError, match="id='@index'"):
        recalls(target, found[::-1])
    by = pd.Series(["y", "x"], ["b", "a"])
    assert recalls(target, found[::-1], id="@index", by=by) == [0.5, 1, 0]
    assert recalls(target, found[::-1], id="@position") == [0]
    assert recalls(*one_found(), id="@position") == [0.5]
    with pytest.raises(er.InputError, match="no file or column '@index'"):
        recalls(*one_found(), id="@index")


def test_a_series_of_slices_is_held_against_the_image_ids():
    by = pd.Series(["y", "x"], pd.Index([8, 7], name="id"))
    by_id = [dict(zip((7, 8), side, strict=True)) for side in one_found()]
    assert recalls(*by_id, by=by) == [0.5, 1, 0]
    listed = [[own | {"image_id": key} for key, own in side.items()] for side in by_id]
    for sides in by_id, listed, [*map(pd.Series, listed)]:
        assert recalls(*sides, by=by.rename_axis(None)[::-1]) == [0.5, 1, 0]
        with pytest.raises(er.InputError, match="another order"):
            recalls(*sides, by=by.rename_axis(None))


def test_a_search_of_all_columns_beside_coco(coco):
    truth, results, expected = coco
    result = er.evaluate("coco_ap", target=truth, prediction=results, search="all")
    assert result["coco_ap"] == expected

import gzip

import pandas as pd
import polars as pl
import pytest

import evalregistry as er
from tests.adapters.reading import hits, read, refused

TABLE = {
    "year": [2023, 2023, 2024, 2024],
    "city": ["a/b", "a/b", "서울", None],
    "target": [1, 2, 3, 4],
    "prediction": [1, 0, 3, 4],
}
SPARK = "part-0000{}-8f3c1d2e-abcd-4e5f-9a8b-7c6d5e4f3a2b-c000.csv"


@pytest.mark.parametrize("data", ["out", "out/*", "out/**/*.parquet", "out/**"])
@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partitions_are_columns(write, writer, data):
    if writer == "pandas":
        pd.DataFrame(TABLE).to_parquet("out", partition_cols=["year", "city"])
    else:
        pl.DataFrame(TABLE).write_parquet("out", partition_by=["year", "city"])
    result = er.evaluate(hits, data, by=["Year", "city"])
    assert (result["hits"], result.results[0].n) == (0.75, 4)
    found = read(data, target="target", weight="year", **{"#by:city": "city"})
    assert sorted(zip(found["target"], found["weight"], found["#by:city"], strict=True)) == list(
        zip(TABLE["target"], TABLE["year"], TABLE["city"], strict=True)
    )


def test_a_partition_may_be_a_role_or_name_the_systems(write):
    table = {
        "m": list("aabb"),
        "id": [1, 2, 1, 2],
        "target": [0, 1] * 2,
        "prediction": [0, 1, 0, 0],
    }
    pd.DataFrame(table).to_parquet("out", partition_cols=["m", "target"])
    assert er.evaluate(hits, "out")["hits"] == 0.75
    assert er.compare(hits, "out", system="m", id="id").comparisons[0].difference == -0.5
    assert read("out", target="target") == {"target": [0, 1, 0, 1]}


def test_parts_for_workers_keep_their_partition(write):
    pd.DataFrame(TABLE).to_parquet("out", partition_cols=["year"])
    source = er.Source("out", {"target": "year"}, list, {}, er.default_registry.adapters)
    parts = er.split_tables(source, 4)
    assert len(parts) == 4
    assert read(parts, target="year")["target"] == TABLE["year"]


def test_a_folder_that_was_typed_is_no_column(write):
    with refused("no column 'lr'"):
        read(write("lr=0.1/t.csv", "y\n1\n"), target="lr")


@pytest.mark.parametrize("data", ["out", "out/*", "out/**/*.csv"])
def test_a_writers_markers_and_scratch_folders_are_no_data(write, data):
    for part in range(2):
        write("out/" + SPARK.format(part), f"y\n{part}\n")
        write(f"out/.{SPARK.format(part)}.crc", b"\xff")
    write("out/" + SPARK.format(2), "")
    write("out/_SUCCESS", '{"committer": "magic"}')
    write("out/_temporary/" + SPARK.format(0), "y\n7\n")
    assert read(data, target="y")["target"] == [0, 1]
    assert read("out/_temporary/*.csv", target="y")["target"] == [7]


def test_a_table_whose_name_starts_with_an_underscore_is_data(write):
    write("_a.csv", "y\n1\n")
    assert read("*.csv", target="y")["target"] == [1]


@pytest.mark.parametrize("data", ["out", "out/*"])
@pytest.mark.parametrize("name", ["part-{}.csv.gz", "{}.part.gz"])
def test_shards_come_in_the_order_of_their_numbers(write, name, data):
    for part in range(12):
        write("out/" + name.format(part), gzip.compress(b"y\n%d\n" % part))
    assert read(data, target="y")["target"] == list(range(12))


@pytest.mark.parametrize(
    "names",
    [("train.parquet", "test.parquet"), ("model1.csv", "model2.csv"), ("part-0.csv", "notes.md")],
)
def test_a_folder_of_other_files_is_not_one_table(write, names):
    for name in names:
        write(f"out/{name}", "y\n1\n")
    with refused("out is a folder", "pattern"):
        read("out", target="y")


def test_a_delta_table_is_not_read_without_its_log(write):
    write("out/part-0.parquet", "")
    write("out/_delta_log/0.json", "")
    with refused("Delta table"):
        read("out", target="y")

import evalregistry as er


def test_rows_that_where_leaves_out_of_an_update_keep_their_numbers():
    accumulator = er.Composer("mae").accumulator(where={"group": "b"}, worst=1)
    for errors in [1, 2], [3, 4], [5, 6]:
        accumulator.update({"target": [0, 0], "prediction": errors, "group": ["a", "b"]})
    result = accumulator.compute()
    assert list(result.worst[0].table["row"]) == [6]
    assert list(result.results[0].notes) == ["rows left out by where: 3"]

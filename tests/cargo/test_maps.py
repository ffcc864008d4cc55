import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pilotage_envs.cargo.maps import MAX_BYTES, TARGET, CargoMap
from pilotage_envs.cargo.plans import Move, is_valid, straightened
from pilotage_envs.errors import InputError

GRIDS = arrays(
    np.int32,
    st.tuples(st.integers(1, 6), st.integers(2, 6)),
    elements=st.sampled_from([TARGET, 0, 1, 4, 37, 1000]),
).filter(lambda grid: grid.min() == TARGET and grid.max() > 0)


@given(
    GRIDS,
    st.sampled_from([" ", "   ", ",", ", ", "\t", ";"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \r\n\r\n", ",,\n,,,\n"]),
    st.sampled_from("rR"),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_maps_read_the_same_however_they_were_saved(
    tmp_path_factory, grid, separator, line_end, target, encoding
):
    text = str(CargoMap(grid)).replace(" ", separator).replace("\n", line_end)
    file = tmp_path_factory.getbasetemp() / "saved.txt"
    file.write_bytes((line_end + text.replace("r", target)).encode(encoding))
    assert CargoMap.read(file).grid.tolist() == grid.tolist()


@given(st.text(' ,;\t\n"0123rR.-x²', max_size=30))
def test_any_text_is_a_map_or_one_line_of_error(text):
    try:
        chart = CargoMap.parse(text)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert chart.ids and chart.target.any()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1 0 r\n\n0 0\n", "line 3: this row has 2 cells, but the first has 3"),
        (b"1 0 r\n0 x 0\n", "line 2: unknown token 'x'"),
        (b"1 0 r\n0 -2 0\n", "line 2: unknown token '-2'"),
        (b"1 0 r\n0 1.5 0\n", "line 2: unknown token '1.5'"),
        (b"1,,r\n0,0,0\n", "line 1: a cell is blank"),
        (b"1\t\tr\n\t0\t0\n", "line 1: a cell is blank"),
        (b"1\t1\t\t\n\t\tr\tr\n", "line 2: a cell is blank"),
        (b"0,1,2,3\n7,0,r,r\n", "first row looks like a header"),
        (b"1;2;3;4\n7;0;r;r\n", "first row looks like a header"),
        (b"0,1,2,3\n0, 7, r, r\n", "first row looks like a header"),
        (b"0 1 2 3\n1 0 r r\n", "first row looks like a header"),
        (b"0 2 r\n1 0 r\n2 0 r\n3 0 r\n", "looks like an index"),
        (b"0,7\n1,0\n2,r\n3,r\n", "looks like an index"),
        (b"1 0\n0 0\n", "no target"),
        (b"r 0\n0 0\n", "no cargo"),
        (b"\n \n", "is empty"),
        ("1 0 r".encode("utf-16"), "not UTF-8"),
        ("1 0 r".encode("utf-16-le"), "not UTF-8"),
        (b"1 r" + b" 0" * 199, "1 × 201. The limit is 200 × 200"),
        (" ".join(["r", *map(str, range(102))]).encode(), "101 cargos. The limit is 100"),
        (b"0 " * MAX_BYTES, "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, content, cause):
    file = tmp_path / "bad.txt"
    file.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.txt.*{cause}"):
        CargoMap.read(file)


@pytest.mark.parametrize("text", ["\t1\t0\n\t0\tr", "1 0\n\t0 r", "  1,0\n 0,r"])
def test_indents_are_no_cells(text):
    assert CargoMap.parse(text).grid.tolist() == [[1, 0], [0, TARGET]]


def test_straightening_drops_only_moves_that_are_undone():
    plan = [Move(int(move[0]), move[1]) for move in ("2R", "1U", "2D", "1D", "2L", "2D", "3L")]
    assert straightened(plan) == [Move(2, "D"), Move(2, "D"), Move(3, "L")]


def test_cargos_take_turns_by_size_whatever_their_ids():
    assert CargoMap.parse("9 0 4 4\n2 r r r").ids == [4, 9, 2]


@pytest.mark.parametrize(
    ("plan", "valid"),
    [
        ("1R 1R 1R 2R", True),  # passes over cargo 2
        ("1R 1R 2R", False),  # ends on it
        ("1R 1R", False),  # leaves it outside
        ("1U 1D 1R 1R 1R 2R", False),  # leaves the grid
        ("", False),
    ],
)
def test_plans_are_checked_by_the_rules(plan, valid):
    moves = [Move(int(move[0]), move[1]) for move in plan.split()]
    assert is_valid(CargoMap.parse("1 2 r r"), moves) == valid


def test_a_typed_row_of_cargos_is_no_header():
    assert CargoMap.parse("1 2 3 4\n1 2 0 0\nr r r r\nr r r r").ids == [1, 2, 3, 4]

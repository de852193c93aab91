"""Coefficient files and files of points, as people save them."""

import io
import re
import sys
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from rnnir.frontend import read_number, read_points, read_source
from rnnir.ir import FileError, InputError, Interval, Q

CLEAN = (F(3, 2), 0, F(-1, 4), F(3000125, 1000))
COLUMNS = [
    "1.5\n0\n-0.25\n3000.125\n",
    "\ufeff1.5\r\n0\r\n-0.25\r\n3000.125",
    "1.5\r0\r-0.25\r3000.125\r",
    "# Température (°C)\n\n1.5\n\n0\n-0.25\n3000.125\n\n",
    "##########\n# made by hand\n1.5  # first\n% a comment\n0 ! none\n-0.25\n3000.125\n",
    "```\n 0.15E+01\n 0.0D+00\n-0.25d0\n 0.3000125D+04\n```\n",
    "1,5;\n0,;\n-,25;\n3000,125;\n",
    "3/2\n０\n−¼\n3000.125\n",
    "1,5;\n0;\n-0,25;\n3000,125;\n;\n",
    'sep=,\n"1,5"\n"0"\n"-0,25"\n"3.000,125"\n',
    '1.5\n0\n-0.25\n"3,000.125"\n',
    ",\n,1.5\n,0\n,-0.25\n,3000.125\n",
    "1.5,0,-0.25,3000.125\n",
    "1.5 0   -0.25 3000.125\n",
    "1,5;0;-0,25;3\u00a0000,125\n",
    "[1.5, 0,\n -0.25, 3000.125]\n",
    "#comment\n####\n# boxed\n####\n1.5 # first, really\n#old\n0\n#---\n-0.25\n3000.125\n",
]
TABLES = [
    "power,coefficient\n3,3000.125\n0,1.5\n2,-0.25\n",
    "Coefficient (mV) , Power \n---,---\n1.5,0.0\n,\n-0.25,2.0\n3000.125,3.0\n",
    "Fit of 2024, run 2\nRows,3\n\ndegree;a;note\n0;1,5;\n2;-0,25;checked, twice\n3;3000,125;\n",
    "n\tc_n\n0\t1,5\n2\t-0,25\n3\t3000,125\n",
    "# power coefficient\n0.0e+00 1.5e+00\n2.0e+00 -2.5e-01\n3.0e+00 3.000125e+03\n",
    "| power | coefficient |\n|---|---|\n| 0 | 1.5 |\n| 2 | -0.25 |\n| 3 | 3000.125 |\n",
    ",coefficient\n0,1.5\n1,0\n2,-0.25\n3,3000.125\n",
    "power,3,2,0\ncoefficient,3000.125,-0.25,1.5\n",
    "a3,a2,a1,a0\n3000.125,-0.25,0,1.5\n",
    "c₃ = 3000.125\nc₂ = -0.25\nc₀ = 1.5\n",
    "term,coef\nx^3,3000.125\nx²,-0.25\nIntercept,1.5\n",
    "coefficients: 1.5 0 -0.25 3000.125\n",
    "Calibration run\n\nvalue\n1.5\n\n0\n-0.25\n3000.125\n\n",
    "monomial,coefficient\nu^3,3000.125\nu^2,-0.25\nu,0\n1,1.5\n",
    *[
        f"{label.format(3)},{label.format(2)},{label.format(0)}\n3000.125,-0.25,1.5\n"
        for label in ["coef{}", "coeff_{}", "beta{}", "z^{}", "θ**{}"]
    ],
    'power,coefficient,note\n0,1.5,"fitted on runs\n1,2,3"\n2,-0.25,"# 3; a"\n3,3000.125,\n',
    'n;a;note\r\n0;1,5;"runs\r\n\r\n# 1;2"\r\n2;-0,25;"a ""b""\n1;2"\r\n3;3000,125;2" pipe\r\n',
    '"A title\non 2 lines",\n\npower,"coefficient\n(mV)"\n0,1.5\n2,-0.25\n3,3000.125\n',
    "z^3 z^2 z^0\n3000.125 -0.25 1.5\n",
    '{"power":{"0":3,"1":2,"2":0},"coefficient":{"0":3000.125,"2":1.5,"1":-0.25}}',
    '// exported\n{"Coefficients": [1.5, "0", -25e-2, 3000.125]}',
    '{"order": "highest-first", "coefficients": [3000.125, -0.25, 0, 1.5]}',
    '{"powers": [3, 2, 0], "coefficients": [3000.125, -0.25, 1.5]}',
    '{"3": 3000.125, "0": 1.5, "2": -0.25}',
    '[{"power": 3, "coef": 3000.125}, {"power": 0, "coef": 1.5}, {"power": 2, "coef": -0.25}]',
]


@pytest.fixture
def save(tmp_path):
    def write(contents):
        path = tmp_path / "numbers (copy).txt"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


@pytest.mark.parametrize("contents", COLUMNS + TABLES)
def test_a_messy_file_gives_the_clean_polynomial(save, contents):
    source = read_source(save(contents))
    assert source.polynomials[0].coefficients == CLEAN
    assert source.notes == ()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("contents", COLUMNS)
def test_a_messy_file_gives_the_clean_points(save, contents):
    assert read_points(save(contents), ["x"], exact=True).tolist() == [[c] for c in CLEAN]
    points = read_points(save(contents), ["x"], exact=False)
    assert (points.dtype, points.tolist()) == (np.float64, [[float(c)] for c in CLEAN])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encodings_that_spreadsheets_save(save, encoding):
    text = "Gerät 7\r\npower\tcoefficient (mV/°C)\r\n2\t-0.25 # µV\r\n0\t1.5\r\n"
    assert read_source(save(text.encode(encoding))).polynomials[0].coefficients == (1.5, 0, -0.25)
    points = "x (°C)\r\n0.5\r\n-2\r\n".encode(encoding)
    assert read_points(save(points), ["x"], exact=False).tolist() == [[0.5], [-2]]


def test_the_order_applies_only_where_no_powers_are_stated(save):
    for contents, expected in [(COLUMNS[0], CLEAN[::-1]), (TABLES[0], CLEAN)]:
        source = read_source(save(contents), order="highest-first")
        assert source.polynomials[0].coefficients == expected


def test_json_may_state_the_domain(save):
    path = save('{"domain": ["-50.000", 1064.18], "coefficients": [0.1, 1]}')
    assert read_source(path).domain == (Interval(Q(-50), Q("1064.18")),)
    assert read_source(path, (0, 1)).domain == (Interval(Q(0), Q(1)),)


@pytest.mark.parametrize(
    ("contents", "note"),
    [
        ("Table 1\n1\n2\n", "line 1 was read as a title"),
        ("Indeterminate\n1\n2\n", "line 1 was read as a title"),
        ("power,coefficient\n-,mV\n0,1\n", "line 2 was read as units"),
        ('{"name": "a # b", "origin": "lab 3", "scale": 1, "c": [1, 2]}', "ignored.*name"),
    ],
)
def test_a_note_says_what_was_skipped(save, contents, note):
    assert re.search(note, read_source(save(contents)).notes[0])


FLAWED = [
    ("1,5\n", "line 1.*one number or several"),
    ("1,5, 2,5, 3,5\n", "line 1.*one number or several"),
    ("1,5\n2,25\n", "line 1.*one number or several"),
    ("1\n2,5\n3\n", "line 2.*one number or several"),
    ("1\n2\n3,5\n", "line 3.*one number or several"),
    ("x\n1,5\n2,5\n", "line 2.*one number or several"),
    ("0,1.5\n1,2.5\n", "line 1.*unclear which column"),
    ('1\n"1,500"\n', "line 2.*1.500 or 1500"),
    ("0,25;\n1.500;\n", "line 2.*1.500 or 1500"),
    ("1, 2, 3\n4, 5\n", "line 2|line 1.*unclear"),
    ("1,,3\n", "line 1 has an empty cell"),
    ('1\n""\n3\n', "line 2 has an empty cell"),
    ('""\n2\n3\n', "line 1 has an empty cell"),
    *[
        (contents, f"line {line}")
        for flaw in [
            *["NaN", "-inf", "n/a", "#DIV/0!", "#N/A", "-", "(0.25)", "about 1.5", "15mV"],
            *["########", "#¡DIV/0!", "#¡VALOR!", "#ЗНАЧ!", "#N/B", "#DIVISION/0!"],
            *["**********", "pi", "-pi", "--"],
        ]
        for line, contents in [(1, f"{flaw}\n2\n3\n"), (2, f"1\n{flaw}\n3\n"), (3, f"1\n2\n{flaw}")]
    ],
    ("1 #N/A 3\n", "line 1"),
    ("x\npi/4\n0.3\n", "line 2"),
    ("x,note\n,missing\n0.2,ok\n", "line 2"),
    (b"\xbd\n2\n3", "line 1.*not UTF-8"),
    ("1\n–2\n".encode("cp1252"), "line 2.*not UTF-8"),
    ("x²,3\nx,2\n".encode("cp1252"), "line 1.*(not UTF-8|which columns)"),
    ("x³,x²\n3.5,2.5\n".encode("cp1252"), "line 1.*not UTF-8|line 2.*which columns"),
    ("1\n2\n".encode("utf-16-le"), "not UTF-8"),
    ('x,note\n1,"open\n2,ok\n3,ok\n', "line 2 has a stray quote"),
    ('x,note\n1,"open\n2,"ok"\n', "line 2 has a stray quote"),
    ('x,note\n1,"\n2,"\n', "line 2 has a stray quote"),
    ('1\n"2\n3"\n', "line 2.*not a number"),
    ("", "no numbers"),
    ("power,coefficient\n", "no numbers"),
    (b"PK\x03\x04\x14\x00\x00\x00", "not UTF-8 text"),
    pytest.param("[" * 100_000 + "]" * 100_000, "nested", id="nested"),
]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        *FLAWED,
        ("power,coefficient\n0,1\n1,2\n1,3\n", "line 4 repeats the power 1"),
        ("power,coefficient\n0,1,5\n1,2,5\n", "line 2 ends in column 3"),
        ("power,coefficient\n0,1\n0.5,2\n", "line 3.*whole number"),
        ("power,coefficient\nzero,1\n1,2\n", "line 2"),
        ("power,coefficient\n99999999,1\n", "line 2.*limit"),
        ("Grad,coefficient\n0,1\n5,2\n", "could hold the powers"),
        ("x,value\n0.5,1\n0.7,2\n", "unclear which column"),
        ("u^2,v^0\n1,2\n", "different names"),
        ("basis,coefficient\n(x-1)^2,1\n(x-1)^0,2\n", "could hold the powers"),
        ('{"power": {"0": 2}, "coefficient": {"0": 1, "1": 2}}', "same rows"),
        ('{"n": {"0": 2, "1": 0}, "coefficient": {"0": 1, "1": 2}}', "could hold the powers"),
        ("p1 = 3\np2 = 4\n", "no 0 among them"),
        ('{"0": 1, "0": 2}', "repeated"),
        ('{"coefficients": [1, 2', "line 1 is not valid JSON"),
        ('{"coefficients": [1, true]}', "entry 2"),
        ('{"basis": "chebyshev", "coefficients": [1, 2]}', "only powers of x"),
        ('{"k": [0, 5], "coefficients": [1, 2]}', "could hold the powers"),
        ("[[0, 1], [1, 2]]", "entry 1"),
    ],
)
def test_a_flawed_coefficient_file_is_refused_with_its_line(save, contents, message):
    with pytest.raises(InputError, match=rf"(?s)numbers \(copy\)\.txt: .*({message})"):
        read_source(save(contents))


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("contents", "message"), FLAWED)
def test_a_flawed_file_of_points_is_refused_with_its_line(save, contents, message, exact):
    with pytest.raises(InputError, match=message):
        read_points(save(contents), ["x"], exact)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "contents",
    [
        "1.5,2\n3,-4\n",
        "1.5 2\n3 -4\n",
        *[
            f"{header}\n2,1.5\n-4,3\n"
            for header in ["y(m),x(m)", "y[m],x[m]", "y/m,x/m", "'y','x'", "# y x", "#y,x"]
        ],
        "# y x\n# m m\n2 1.5\n-4 3\n",
        "id,x,y\nrun #1,1.5,2\nrun #2,3,-4 # last\n",
        'x,y,note\n1.5,2,"see runs\n7,8,9"\n3,-4,"run # 2"\n',
        "x,y,label\n1.5,2,\n3,-4,\n",
        "sample #,x,y\n1,1.5,2\n2,3,-4\n",
        "x,y,note\n1.5,2,ok\n3,-4,late; redo\n",
        "when,Y (m),x\n2024-01-02,2,1.5\n2024-01-03,-4,3\n",
        "# y x\n2 1.5\n-4 3\n",
        "[[1.5, 2], [3, -4]]",
    ],
)
def test_points_in_two_variables(save, contents, exact):
    assert read_points(save(contents), ["x", "y"], exact).tolist() == [[1.5, 2], [3, -4]]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("1,2,3\n4,5,6\n", "one column for each of x, y"),
        ("y,z\n1,2\n", "one column for each of x, y"),
        ("# y_m x_m\n1 2\n", "one column for each of x, y"),
        ("pos_y,pos_x\n1,2\n", "one column for each of x, y"),
        ("x,y,note\n1,0,5\n", "'0,5' could be one number or several"),
        ("x,x,y\n1,2,3\n", "several columns are named 'x'"),
        ("x,y\n1,2\n3,\n", "line 3 has an empty cell"),
        ("1,2\n3,1e999\n", "line 2.*range of float64"),
    ],
)
def test_unclear_points_are_refused(save, contents, message):
    with pytest.raises(InputError, match=message):
        read_points(save(contents), ["x", "y"], exact=False)


@pytest.mark.parametrize(
    ("contents", "variables", "expected", "note"),
    [
        ("first;second\n1,5;2\n3;-4\n", "xy", [1.5, 2, 3, -4], "columns were read as x, y"),
        ("# x_m y_m\n1 2\n", "xy", [1, 2], "columns were read as x, y"),
        ("id,x\n#1,0.1\nA2,0.3\n#a3,0.5\n", "x", [0.1, 0.3, 0.5], "line 2 was read as data"),
        ("Température (°C)\n1\n2\n", "x", [1, 2], "line 1 was read as a title"),
    ],
)
def test_doubtful_points_get_a_note(save, contents, variables, expected, note):
    with pytest.warns(UserWarning) as notes:
        points = read_points(save(contents), list(variables), exact=False)
    assert points.ravel().tolist() == expected
    assert any(note in str(warning.message) for warning in notes)


@pytest.mark.parametrize("separator", [",", " "])
def test_one_long_row_of_points(save, separator):
    assert read_points(save(separator.join(["0.5"] * 300_000)), ["x"], False).sum() == 150_000


def test_a_message_quotes_numpy_text_plainly():
    with pytest.raises(InputError, match=r"^'pi/4' is not a number"):
        read_number(np.str_("pi/4"))


def test_one_row_under_other_names_is_not_a_row_of_points(save):
    with pytest.raises(InputError, match="unclear which columns"):
        read_points(save("time,volts\n0.5,7\n"), ["x"], exact=False)


def test_points_from_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"0.1\n0.2\n")))
    assert read_points("-", ["x"], exact=True).tolist() == [[F(1, 10)], [F(1, 5)]]


def test_a_long_table_is_read_past_the_lines_that_set_its_layout(save):
    rows = "".join(f"{n};\n" for n in range(2000))
    points = read_points(save(f"x;note\n{rows}0,5;late\n"), ["x"], exact=False)
    assert points.ravel().tolist() == [*range(2000), 0.5]


def test_a_missing_file(tmp_path):
    with pytest.raises(FileError, match="cannot read"):
        read_source(tmp_path / "none.csv")


PIECES = [
    *'\n\n\n\r,,;\t |="#%-.[]{}():012\u00a0−²',
    *["1.5", "1,5", "1,500", "e9", "power", "coefficient", "x", "y", "c0", "x^2", "n", "nan", "_"],
    *['"coefficients":', '"domain":', '"order":', '"power":', "[1,2]", "null", "title"],
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=400, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=16).map("".join), st.binary()))
def test_any_file_is_read_or_refused_by_our_own_error(save, contents):
    def attempt(read):
        try:
            return read()
        except InputError as error:
            assert "numbers (copy).txt" in str(error)

    path = save(contents)
    attempt(lambda: read_source(path))
    for variables in (["x"], ["x", "y"]):
        floats = attempt(lambda names=variables: read_points(path, names, exact=False))
        if floats is not None:
            assert floats.tolist() == read_points(path, variables, True).astype(float).tolist()

"""--ignore, --sarif and --graph, and how findings are grouped."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from cli_process import truetile_command, write_script

RACY = """
    import pypto.language as pl
    @pl.jit
    def racy(x: pl.Tensor[[2, 8], pl.FP32], y: pl.InOut[pl.Tensor[[2, 8], pl.FP32]]):
        t = pl.create_tensor([2, 8], pl.FP32, init_value=0)
        with pl.at(level=pl.Level.CORE_GROUP, name_hint='read "a\\\\n" <b> &amp;'):
            y[:, :] = t[:, :]
        with pl.at(level=pl.Level.CORE_GROUP, name_hint="write"):
            t[0:1, :] = x[0:1, :]; t[1:2, :] = x[1:2, :]
        with pl.at(level=pl.Level.CORE_GROUP, name_hint="last"):
            y[:, :] = pl.add(y, t)
    y = np.zeros((2, 8), np.float32)
    racy(np.ones((2, 8), np.float32), y)
    print(y.sum())
    """


def test_a_line_is_shown_once_and_reported_whole():
    write_script(RACY)
    result = truetile_command("run --report report.json script.py")
    assert result.code == 1 and result.err.count("error[race]") == 1
    assert [f["line"] for f in json.loads(Path("report.json").read_text())["findings"]] == [11, 11]


@pytest.mark.parametrize("codes", ["deadlock,race", "deadlock, race"])
def test_an_ignored_error_lets_the_script_go_on(codes):
    write_script(RACY)
    result = truetile_command("run --ignore", codes, "script.py")
    assert (result.code, result.out, result.err) == (0, "16.0\n", "")


def test_sarif_names_both_sides_relative_to_the_working_directory():
    write_script(RACY, "my script.py")
    truetile_command("run --sarif out.sarif", "my script.py")
    log = json.loads(Path("out.sarif").read_text())
    (run,) = log["runs"]
    assert log["version"] == "2.1.0" and run["tool"]["driver"]["rules"] == [{"id": "race"}]
    result = run["results"][0]
    assert (result["ruleId"], result["level"]) == ("race", "error")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20script.py"},
        "region": {"startLine": 11, "startColumn": 9, "endLine": 11, "endColumn": 18},
    }
    assert result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 9


def test_the_graph_marks_the_racing_pair():
    write_script(RACY)
    assert truetile_command("run --graph tasks.dot script.py").code == 1
    arrows = [line.split() for line in Path("tasks.dot").read_text().splitlines() if " -> " in line]
    assert [
        (first, second, "label=race" in "".join(rest)) for first, _, second, *rest in arrows
    ] == [
        ("t0_0", "t0_1", True),
        ("t0_0", "t0_2", False),
        ("t0_1", "t0_2", False),
    ]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_a_tasks_name_stays_text_in_the_drawing():
    write_script(RACY)
    truetile_command("run --graph tasks.svg script.py")
    texts = [text.text for text in ElementTree.parse("tasks.svg").iterfind(".//{*}text")]
    assert 'read "a\\n" <b> &amp;' in texts and "race" in texts


def test_a_graph_of_an_unknown_type_is_refused():
    write_script(RACY)
    result = truetile_command("run --graph tasks.txt script.py")
    assert (result.code, result.out) == (2, "") and "a graph is a .dot" in result.err

"""Files, and the command that the wheel installs."""

import json
import shutil
import subprocess
import sysconfig

import pytest

import karush

PLAN = "max\n 3 x + 2 y\nst\n cap: x + y <= 4\nbounds\n x <= 3\nend\n"


@pytest.fixture
def plan(tmp_path):
    path = tmp_path / "plan.lp"
    path.write_text(PLAN)
    return path


def test_a_problem_is_read_and_its_dual_written(plan):
    problem = karush.read(plan)
    outcome = problem.solve()
    assert dict(zip(problem.variable_names, outcome.point.entries, strict=True)) == pytest.approx(
        {"x": 3, "y": 1}
    )
    assert (problem.constraint_names, outcome.multiplier(problem.constraints[0])) == (
        ["cap"],
        pytest.approx(2),
    )
    problem.dual().write(plan.with_suffix(".mps.gz"))
    assert karush.read(str(plan.with_suffix(".mps.gz"))).solve().objective == pytest.approx(11)


def test_a_fault_keeps_its_place(plan):
    with pytest.raises(FileNotFoundError, match=r"missing\.lp"):
        karush.read(plan.with_stem("missing"))
    plan.write_text(PLAN.replace("<= 4", "<= <="))
    with pytest.raises(karush.ParseError) as raised:
        karush.read(plan)
    assert (raised.value.path, raised.value.line) == (plan, 4)


def test_data(tmp_path):
    (tmp_path / "rows.txt").write_text("1 1:2 3:4\n-1 2:5\n")
    X, y = karush.read_data(tmp_path / "rows.txt")
    assert (X.toarray().tolist(), y.tolist()) == ([[2, 0, 4], [0, 5, 0]], [1, -1])
    (tmp_path / "rows.csv").write_text("kind,a,b\nlow,1,0\ntall,3,0\n")
    X, y = karush.read_data(tmp_path / "rows.csv", label_column="kind")
    assert (X.tolist(), y.tolist()) == ([[1, 0], [3, 0]], ["low", "tall"])


def test_the_command(plan):
    def run(*arguments):
        command = shutil.which("karush", path=sysconfig.get_path("scripts"))
        return subprocess.run([command, *arguments], capture_output=True, text=True)

    assert json.loads(run("solve", plan, "--json").stdout)["objective"] == pytest.approx(11)
    assert run("--version").stdout == f"karush {karush.__version__}\n"
    refused = run("solve", plan.with_stem("missing"))
    assert (refused.returncode, "missing.lp" in refused.stderr) == (2, True)

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import ksweep

SMALL = {"rows": 37, "columns": 100, "BLOCK": [64, 128], "ROWS": 1}
LONG = (
    "ksweep.run('examples/row_sum', 'out.h5', set={'rows': range(1, 3000), 'BLOCK': 64}, gpus=%d)"
)


def run(**options):
    return ksweep.run("examples/row_sum", "out.h5", **{"set": SMALL, "samples": 3, **options})


def wait_until(condition):
    limit = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.05)


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            if link.parent.name != str(os.getpid()) and link.readlink() == folder:
                found.append(link.parent.name)
    return found


def has_trials():
    try:
        return len(ksweep.open("out.h5").records) > 0
    except ksweep.Error:
        return False


def test_a_failed_trial_is_a_row_with_its_reason(capfd):
    source = Path("examples/row_sum/row_sum.hip")
    source.write_text("#if BLOCK == 128\n#error too wide\n#endif\n" + source.read_text())
    results = run(progress=False)
    assert capfd.readouterr() == ("", "")
    assert list(results.winners["BLOCK"]) == [64]
    assert list(results.failures["status"]) == ["build_error"]
    assert "too wide" in results.failures["message"].iloc[0]
    assert repr(results) == "<ksweep.Results of out.h5: 1 pass, 1 build_error>"
    assert ksweep.open(Path("out.h5")).records == results.records
    assert "Winners" in results.text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "guess"}, "guess"),
        ({"colour": 1}, "--colour"),
        ({"set": {"BLOK": 1}}, "BLOK"),
        ({"set": {"BLOCK": "1,2"}}, "has a comma"),
        ({"gpus": 0}, "gpus must be"),
        ({"gpus": 2, "set": {"BLOK": 1}}, "BLOK"),
    ],
)
def test_bad_input_raises_with_the_cause(options, cause):
    with pytest.raises(ksweep.Error, match=cause):
        run(**options)
    with pytest.raises(ksweep.Error, match=r"out\.h5"):
        ksweep.open("out.h5")


def test_several_gpus_need_no_launcher():
    results = run(gpus=2, set={**SMALL, "rows": range(1, 30)})
    assert set(results.trials["rank"]) == {0, 1}
    assert results.summary["complete"]


def test_a_later_sweep_sees_an_edit_of_the_source():
    assert run().summary["ok"]
    source = Path("examples/row_sum/row_sum.hip")
    source.write_text("#if BLOCK == 128\n#error edited\n#endif\n" + source.read_text())
    assert list(run(allow_changed=True).failures["BLOCK"]) == [128]


def test_odd_names_and_values_reach_the_program_as_they_are():
    Path("examples/row_sum").rename("-a b")
    results = ksweep.run("-a b", "-o ü.h5", set=SMALL, time=600, retry=["crash"], shrink=False)
    assert results.summary["complete"]
    assert sorted(results.trials["BLOCK"]) == [64, 128]


def test_tune_reads_a_list():
    Path("problems.txt").write_text("gemm m=8 n=8 k=8 type=f32\n")
    results = ksweep.tune("problems.txt", "out.h5", trials=1, samples=1, gpus="all")
    assert list(results.winners["m"]) == [8]


def test_a_notebook_gets_a_bar(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    run(set={**SMALL, "rows": range(1, 10**4)}, time="3s", binary_cache_size=0)
    shown = capsys.readouterr().err
    assert "\r[#" in shown
    assert shown.count("\n") < 10


@pytest.mark.parametrize("gpus", [1, 2])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_interpreter_keeps_the_trials_and_leaves_nothing(workspace, ending, gpus):
    script = "import signal, ksweep; signal.signal(2, signal.default_int_handler); " + LONG % gpus
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as python:
        try:
            wait_until(has_trials)
        finally:
            python.send_signal(ending)
        assert (b"KeyboardInterrupt" in python.stderr.read()) == (ending == signal.SIGINT)
    wait_until(lambda: not processes_in(workspace))
    assert list((workspace / "tmp").iterdir()) == []
    kept = ksweep.open("out.h5")
    assert kept.records
    assert not kept.summary["complete"]
    resumed = run(set={"rows": 5000, "columns": 100, "BLOCK": 64, "ROWS": 1})
    assert len(resumed.records) == len(kept.records) + 1


def test_the_ranks_of_a_job_share_one_sweep():
    script = (
        f"import ksweep; print(len(ksweep.run('examples/row_sum', 'out.h5', set={SMALL}).records))"
    )
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    printed = subprocess.check_output([*launcher, sys.executable, "-c", script], timeout=300)
    assert b"".join(printed.split()) == b"22"
    assert set(ksweep.open("out.h5").trials["run"]) == {0}


def test_the_package_is_the_command_too():
    assert subprocess.check_output([sys.executable, "-m", "ksweep", "--version"])[:7] == b"ksweep "

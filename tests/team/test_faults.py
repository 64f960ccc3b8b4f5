import subprocess
import sys


def test_no_fault_loses_a_run_passes_a_budget_or_repeats_an_action(installed):
    short = ["--runs", "30", "--rounds", "1", "--pause", "2"]
    command = [sys.executable, "-m", "benchmarks.faults", *short]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    assert "'passed'" in done.stdout and "'out_of_budget'" in done.stdout

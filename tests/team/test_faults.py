import signal
import subprocess
import sys


def test_no_fault_loses_a_run_passes_a_budget_or_repeats_an_action(installed):
    short = ["--runs", "30", "--rounds", "1", "--pause", "2"]
    command = [sys.executable, "-m", "benchmarks.faults", *short]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as suite:
        try:
            printed = suite.communicate()[0]
        finally:
            # Killed, it would leave its servers behind.
            suite.send_signal(signal.SIGINT)
    assert suite.returncode == 0 and "Traceback" not in printed, printed
    assert "'passed'" in printed and "'out_of_budget'" in printed

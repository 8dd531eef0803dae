"""Measuring a command's memory."""

import subprocess
import sys

# Not the peak that `wait4` reports, which counts what the parent held when it forked.
_MEASURED = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from alertsieve.cli.main import main
main()
"""


def peak_megabytes(arguments):
    output = subprocess.check_output([sys.executable, "-c", _MEASURED, *arguments])
    return int(output.split()[-1]) / 1024

"""Times a command from start to exit: python -m bench.runners.whole_process RUNS COMMAND...

Node cannot ask for the peak memory of a child, which is why this is Python.
"""

import os
import subprocess
import sys
import time

from bench.runners.sample import print_sample

for _ in range(int(sys.argv[1])):
    start = time.perf_counter()
    child = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE)
    child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(1)
    print_sample(time.perf_counter() - start, usage)

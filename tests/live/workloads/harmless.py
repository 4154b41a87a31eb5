"""Does what a profiler that uses signals or ptrace could upset, and prints what came of it."""
import os
import signal
import subprocess
import sys
import time

URGENT = signal.SIGURG


def spin():
    """It looks at the CPU clock seldom, for the reason that burn.h gives."""
    end = time.thread_time() + 0.04
    while (left := end - time.thread_time()) > 0:
        until = time.monotonic() + left
        while time.monotonic() < until:
            sum(range(1000))


def in_child(action):
    if not os.fork():
        action()
        os._exit(0)
    print(action.__name__, os.waitstatus_to_exitcode(os.wait()[1]), flush=True)


def resets_the_action():
    signal.signal(URGENT, signal.SIG_DFL)
    spin()


def dies_of_a_signal():
    spin()
    os.kill(os.getpid(), signal.SIGTERM)


def handles_its_own_signal():
    calls = []
    signal.signal(URGENT, lambda *_: calls.append(1))
    spin()
    signal.raise_signal(URGENT)
    os._exit(len(calls))


def blocks_everything():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    spin()
    print(signal.sigpending(), URGENT in signal.pthread_sigmask(signal.SIG_BLOCK, []), flush=True)
    signal.raise_signal(URGENT)
    print(signal.sigwait([URGENT]), flush=True)


def ignores_it_and_runs_another_program():
    signal.signal(URGENT, signal.SIG_IGN)
    spin()
    os.execv("/bin/sh", ["sh", "-c", "kill -URG $$"])


print(signal.getsignal(URGENT), sorted(os.listdir("/proc/self/fd")), flush=True)
for each in (resets_the_action, dies_of_a_signal, handles_its_own_signal, blocks_everything,
             ignores_it_and_runs_another_program):
    in_child(each)
show = "import os; print({k: v for k, v in os.environ.items() if k[:3] in ('LD_', 'OPR') and 'SPAN' not in k})"
exec(show)
sys.stdout.flush()
subprocess.run([sys.executable, "-c", show])
subprocess.run("echo ${LD_PRELOAD-unset}", shell=True)
sys.exit(7)

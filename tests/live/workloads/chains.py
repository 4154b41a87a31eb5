"""Scenes in which one thread has several chains of frames, or frames that C has linked in. Each
spends its time in `spin` or `nap`, under callers that are known. The arguments pick the scenes."""
import ctypes
import functools
import sys
import time

libc = ctypes.PyDLL(None)  # which keeps the GIL


def spin(seconds):
    """It adds up short turns on the wall clock, and an interrupted turn counts for little more than
    the one before. The CPU clock would also count switches and a tracer's stops, which samples of
    user mode leave out."""
    now, turn = time.monotonic(), 50e-6
    while seconds > 0:
        for i in range(300): i * i
        before, now = now, time.monotonic()
        turn = now - before if now - before < 1.5 * turn else 1.5 * turn
        seconds -= turn


def under_qsort(function):
    """Calls the function from within a library other than the interpreter."""
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, kind(function))


def compare(a, b):
    spin(0.03)
    return 0


def greenlets():
    """The tasks start deep in the stack and are resumed from higher up, which overwrites what lies
    beyond their first frames."""
    import greenlet
    hub = greenlet.getcurrent()

    def task():
        spin(0.09)
        for _ in range(3):
            hub.switch()
            spin(0.03)
            under_qsort(compare)

    tasks = [greenlet.greenlet(task) for _ in range(2)]
    for each in tasks:
        under_qsort(lambda a, b: sorted([0], key=lambda _: each.switch()) and 0)
    while not all(each.dead for each in tasks):
        for each in tasks: each.switch()
    spin(0.2)


def switches():
    import greenlet

    def task():
        while True: hub.switch(0)

    hub, tasks = greenlet.getcurrent(), [greenlet.greenlet(task) for _ in range(2)]
    under_qsort(lambda a, b: tasks[0].switch() or 0)
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        for each in tasks * 1000: each.switch()


def nap():
    time.sleep(0.5)


def napping_greenlet():
    import greenlet
    greenlet.greenlet(nap).switch()


def requests():
    import gevent

    def request():
        for _ in range(5):
            spin(0.01)
            gevent.sleep(0.001)

    gevent.joinall([gevent.spawn(request) for _ in range(4)])


def innermost():
    spin(0.2)


def new_state():
    """The older state has both the outermost frames and the innermost."""
    states = ctypes.PyDLL("./states.so")
    states.call_in_new_state(ctypes.py_object(in_new_state))


def in_new_state():
    spin(0.2)
    ctypes.PyDLL("./states.so").call_in_old_state(ctypes.py_object(innermost))


def subinterpreter():
    source = b"""
import time
def in_subinterpreter():
    seconds = 0.2
    now, turn = time.monotonic(), 50e-6
    while seconds > 0:
        for i in range(300): i * i
        before, now = now, time.monotonic()
        turn = now - before if now - before < 1.5 * turn else 1.5 * turn
        seconds -= turn
in_subinterpreter()
"""
    ctypes.PyDLL("./states.so").run_in_subinterpreter(source)


def thrown():
    """A throw links the frames of `middle` and `outer` in, although no call of the loop runs them."""
    def inner():
        try:
            yield
        except KeyError:
            spin(0.2)
            yield

    def middle():
        yield from inner()

    def outer():
        yield from middle()

    generator = outer()
    next(generator)
    ctypes.CFUNCTYPE(None)(functools.partial(generator.throw, KeyError))()


def hot(count):
    total = 0
    for i in range(count): total += i * i % 7
    return total


def compiled():
    """Where there is a JIT, `hot` is compiled, and so are the loops that call it through C."""
    end = time.thread_time() + 0.3
    while (left := end - time.thread_time()) > 0:
        until = time.monotonic() + left
        while time.monotonic() < until:
            for _ in range(100): sorted([2000, 2000], key=hot)


for scene in sys.argv[1:]:
    globals()[scene]()

/* A library that gives the calling Python thread further states. It declares the little that it
 * uses of Python's API, so that it needs no headers and serves every version. */
void *PyThreadState_Get(void);
void *PyThreadState_New(void *interpreter);
void *PyThreadState_Swap(void *state);
void PyThreadState_Clear(void *state);
void PyThreadState_Delete(void *state);
void *PyInterpreterState_Get(void);
void *PyObject_CallNoArgs(void *function);
void *Py_NewInterpreter(void);
void Py_EndInterpreter(void *state);
int PyRun_SimpleString(const char *source);

static void *old_state;

void call_in_new_state(void *function)
{
    void *state = PyThreadState_New(PyInterpreterState_Get());
    old_state = PyThreadState_Swap(state);
    PyObject_CallNoArgs(function);
    PyThreadState_Clear(state);
    PyThreadState_Swap(old_state);
    PyThreadState_Delete(state);
}

void call_in_old_state(void *function)
{
    void *state = PyThreadState_Swap(old_state);
    PyObject_CallNoArgs(function);
    PyThreadState_Swap(state);
}

void run_in_subinterpreter(const char *source)
{
    void *outer = PyThreadState_Get(), *state = Py_NewInterpreter();
    PyRun_SimpleString(source);
    Py_EndInterpreter(state);
    PyThreadState_Swap(outer);
}

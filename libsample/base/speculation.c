#include "libsample/base/speculation.h"

_Thread_local enum speculation speculation;

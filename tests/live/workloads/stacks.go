// Spends its time at the ends of known chains of calls, on each kind of stack that Go has.
package main

/*
static volatile unsigned long sink;
__attribute__((noinline)) void in_c(void) { for (int i = 0; i < 300000; i++) sink += i; }
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink uint64

func inlined(i uint64) {
	sink = sink*31 + i // the hot line
}

//go:noinline
func leaf() {
	for i := uint64(0); i < 300000; i++ {
		inlined(i)
	}
}

//go:noinline
func viaC() { C.in_c() }

//go:noinline
func viaVDSO() {
	for i := 0; i < 5000; i++ {
		time.Now()
	}
}

//go:noinline
func viaSystemStack() {
	var text [4096]byte
	for i := 0; i < 20; i++ {
		runtime.Stack(text[:], false)
	}
}

//go:noinline
func viaSignal() {
	for i := 0; i < 100; i++ {
		syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
	}
}

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

//go:noinline
func repeat(work func()) {
	for end := cpuTime() + 60e6; cpuTime() < end; {
		work()
	}
}

func main() {
	if len(os.Args) > 1 {
		runtime.LockOSThread()
		for i := 0; i < 10; i++ {
			repeat(viaSignal)
		}
		return
	}
	repeat(leaf)
	repeat(viaC)
	repeat(viaVDSO)
	repeat(viaSystemStack)
}

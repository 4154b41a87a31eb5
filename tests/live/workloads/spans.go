// Calls during which the goroutine's stack moves, and the collector walks it, for --span. With an
// argument, calls that change threads, and calls that panic.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"time"
)

//go:noinline
func grow(depth int) int {
	var pad [64]int
	if depth == 0 {
		runtime.GC()
		return 0
	}
	pad[depth%64] = 1
	return grow(depth-1) + pad[depth%64]
}

//go:noinline
func handle() int { return grow(500) }

//go:noinline
func doze() { time.Sleep(2 * time.Millisecond) }

// Prints the longest of 400 calls in ns, as their callers saw it.
func wander() {
	longest := make(chan time.Duration)
	for i := 0; i < 8; i++ {
		go func() {
			var most time.Duration
			for call := 0; call < 50; call++ {
				start := time.Now()
				doze()
				if took := time.Since(start); took > most {
					most = took
				}
			}
			longest <- most
		}()
	}
	var most time.Duration
	for i := 0; i < 8; i++ {
		if took := <-longest; took > most {
			most = took
		}
	}
	fmt.Println(most.Nanoseconds())
}

//go:noinline
func risky(call int) {
	if call%2 == 0 {
		panic(call)
	}
	runtime.Gosched()
}

func try(call int) {
	defer func() { recover() }()
	risky(call)
}

type box[T any] struct{ item T }

//go:noinline
func (b *box[T]) put(item T) { b.item = item }

func main() {
	new(box[int]).put(1)
	new(box[string]).put("a")
	json.Marshal(1)
	if len(os.Args) > 1 {
		wander()
		for call := 0; call < 10; call++ {
			try(call)
		}
		return
	}
	runtime.LockOSThread()
	total := 0
	for i := 0; i < 10; i++ {
		total += handle()
	}
	fmt.Println(total)
}

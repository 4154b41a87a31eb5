// Calls during which the goroutine's stack moves, and the collector walks it, for --span.
package main

import (
	"fmt"
	"runtime"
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

func main() {
	runtime.LockOSThread()
	total := 0
	for i := 0; i < 10; i++ {
		total += handle()
	}
	fmt.Println(total)
}

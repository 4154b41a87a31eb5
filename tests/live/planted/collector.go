// The collector is set to run so often that it marks the same live data all the time.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

type node struct{ next *node }

var cache *node
var page []byte

//go:noinline
func renderPages() {
	for i := 0; i < 700; i++ {
		page = make([]byte, 64<<10)
	}
}

func main() {
	for i := 0; i < 1000000; i++ {
		cache = &node{cache}
	}
	// A collection that is still going on can outlast renderPages, which then starts no other.
	runtime.GC()
	if os.Getenv("MENDED") == "" {
		debug.SetGCPercent(5)
	}
	renderPages()
}

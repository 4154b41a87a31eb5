// A quadratic sort takes most of the time.
package main

import (
	"os"
	"sort"
)

//go:noinline
func insertionSort(items []int) {
	for i := range items {
		for j := i; j > 0 && items[j] < items[j-1]; j-- {
			items[j], items[j-1] = items[j-1], items[j]
		}
	}
}

func main() {
	items := make([]int, 50000)
	for i := range items {
		items[i] = -i
	}
	if os.Getenv("MENDED") == "" {
		insertionSort(items)
	} else {
		sort.Ints(items)
	}
}

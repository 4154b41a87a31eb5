// Spends its time in many functions of Go's library and runtime.
package main

import (
	"fmt"
	"sort"
)

func main() {
	words := make([]string, 150000)
	for i := range words {
		words[i] = fmt.Sprint(i * 7919 % 100003)
	}
	sort.Strings(words)
	fmt.Println(words[len(words)/2])
}

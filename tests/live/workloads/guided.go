// Spends its time in a function that is too large to inline unless a profile says that it is hot.
package main

var sink uint64

func mix(x uint64) uint64 {
	for i := uint64(0); i < 4; i++ {
		x = (x ^ x>>31 ^ x<<7) * 0x9e3779b97f4a7c15
		x = (x ^ x>>29 ^ x<<9) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27 ^ x<<11) * 0x94d049bb133111eb
		x = (x ^ x>>25 ^ x<<13) * 0xff51afd7ed558ccd
		x = (x ^ x>>23 ^ x<<15) * 0xc4ceb9fe1a85ec53
		x = (x ^ x>>21 ^ x<<17) + i
	}
	return x
}

func main() {
	for i := uint64(0); i < 5000000; i++ {
		sink += mix(i)
	}
}

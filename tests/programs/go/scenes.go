// Known call paths of a Go program. $ROUNDS says how long each runs.
// It imports next to nothing, since each import has to be compiled for each CPU and release.
package main

import (
	"runtime"
	"syscall"
)

var sink uint32
var kept []*[4]*int
var scenes = []func(int){plain, inlined, goroutine, fault, collect}

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ {
		sink = sink*33 + uint32(i)
	}
}

//go:noinline
func plain(rounds int) { spin(rounds) }

func inner(rounds int) { spin(rounds) } // line: inner

func middle(rounds int) { inner(rounds) } // line: middle

//go:noinline
func inlined(rounds int) { middle(rounds) } // line: inlined

var finished = make(chan bool)
var workerRounds int

//go:noinline
func worker() {
	spin(workerRounds)
	finished <- true
}

//go:noinline
func goroutine(rounds int) {
	workerRounds = rounds
	go worker()
	<-finished
}

//go:noinline
func load(from *uint32) uint32 { return *from }

//go:noinline
func rescue() {
	recover()
	spin(workerRounds)
}

// The function that faults has no frame, so its caller is in the link register.
//
//go:noinline
func fault(rounds int) {
	workerRounds = rounds
	defer rescue()
	sink += load(nil)
}

// The collector works on the system stack.
//
//go:noinline
func collect(rounds int) {
	for i := 0; i < 20000; i++ {
		kept = append(kept, &[4]*int{new(int)})
	}
	for i := 0; i < rounds/2000000; i++ {
		runtime.GC()
	}
}

func main() {
	rounds := 0
	text, _ := syscall.Getenv("ROUNDS")
	for _, digit := range text {
		rounds = rounds*10 + int(digit-'0')
	}
	if rounds == 0 {
		rounds = 2000000
	}
	for _, scene := range scenes {
		scene(rounds)
	}
}

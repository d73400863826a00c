// Each of 20 goroutines keeps a thread to itself, and starts 10 more. So the stacks of threads and
// of goroutines lie side by side.
package main

import (
	"runtime"
	"sync"
)

var started, finished sync.WaitGroup

func helper() {
	runtime.Gosched()
	finished.Done()
}

func owner() {
	runtime.LockOSThread()
	for i := 0; i < 10; i++ {
		go helper()
	}
	started.Done()
	started.Wait()
	runtime.UnlockOSThread()
	finished.Done()
}

func main() {
	started.Add(20)
	finished.Add(220)
	for i := 0; i < 20; i++ {
		go owner()
	}
	finished.Wait()
}

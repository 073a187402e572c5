// Package collector sets the garbage collector's pace for the command, unless the user has set GOGC.
//
// It imports only the standard library, so that it is initialized before the libraries
// that fill the heap at their start, which would cause four collections before main.
package collector

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
)

// Between two collections the heap may grow by leastGarbage, or by half of what is in use beyond smallHeap if that is more.
// Go's own 100% would collect a small bundle's heap far too often, and double the memory of a large one.
const (
	leastGarbage = 12 << 20
	smallHeap    = 40 << 20
)

func init() {
	if value, _ := syscall.Getenv("GOGC"); value == "" {
		pace(struct{}{})
	}
}

// pace runs again after each collection.
func pace(struct{}) {
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(inUse)
	debug.SetGCPercent(percent(inUse[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), pace, struct{}{})
}

func percent(inUse uint64) int {
	const leastHeap = 4 << 20 // the runtime reckons with no less
	garbage := max(leastGarbage, (max(inUse, smallHeap)-smallHeap)/2)
	return int(100 * garbage / max(inUse, leastHeap))
}

package priority

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// niceness leaves a thread a sixth of a core that visitors would fill, which is twice what it
// takes to count their clicks.
const niceness = 7

// timeSlice is longer than the kernel's default. Since Linux 6.12, a thread that wakes with a shorter
// one runs at once, and not at the next tick.
const timeSlice = 4 * time.Millisecond

// Lower has the calling goroutine give way to other threads for the rest of its life. Its
// thread cannot get its priority back, so it stays locked, and ends with the goroutine.
//
// It does so only on a single processor. With more, a burst leaves visitors the others, and a
// sixth of one would not keep up with them all.
func Lower() {
	if runtime.NumCPU() > 1 {
		return
	}
	runtime.LockOSThread()
	if own, err := unix.SchedGetAttr(0, 0); err == nil {
		own.Nice, own.Runtime = own.Nice+niceness, uint64(timeSlice)
		_ = unix.SchedSetAttr(0, own, 0) // it only helps
	}
}

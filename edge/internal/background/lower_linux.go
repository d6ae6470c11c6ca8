package background

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// niceness leaves a thread a sixth of a core that visitors would fill, which is twice what it
// takes to count their clicks.
const niceness = 7

// lower never unlocks the thread, which cannot get its priority back and so must end too.
func lower() {
	runtime.LockOSThread()
	if inverted, err := unix.Getpriority(unix.PRIO_PROCESS, unix.Gettid()); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), 20-inverted+niceness) // it only helps
	}
}

package state

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"

	"atajo/internal/quiet"
)

type pebbleLogger struct {
	log     *slog.Logger
	repeats quiet.Limiter // Pebble retries a failed flush without a pause
}

func (l *pebbleLogger) Infof(format string, args ...any) {
	l.log.Debug("pebble: " + fmt.Sprintf(format, args...))
}

func (l *pebbleLogger) Errorf(format string, args ...any) {
	if l.repeats.Allow(format) {
		l.log.Error("pebble: " + fmt.Sprintf(format, args...))
	}
}

// Fatalf must not return: Pebble calls it when it can no longer write safely.
func (l *pebbleLogger) Fatalf(format string, args ...any) {
	l.log.Error("the store cannot go on; every acknowledged write is safe in the Raft log", "error", fmt.Sprintf(format, args...))
	os.Exit(1)
}

// exitOnDiskPanic is deferred around every use of the database. Pebble panics when it cannot extend
// its log, with its locks held, so the process must end; but with a reason, not a
// stack trace.
func (s *Store) exitOnDiskPanic() {
	cause := recover()
	if err, ok := cause.(error); ok && errors.As(err, new(syscall.Errno)) {
		(&pebbleLogger{log: s.log}).Fatalf("%v", err)
	}
	if cause != nil {
		panic(cause)
	}
}

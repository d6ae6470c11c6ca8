package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"

	"atajo/internal/disk"
)

const defaultData = "atajo-data"

// dataFlag is the folder of a server, and of the commands that run beside one.
type dataFlag struct {
	Data string `default:"${data}" placeholder:"DIR" help:"Data folder (default: ${default})."`
}

// serverFlags are those of every role.
type serverFlags struct {
	dataFlag
	LogLevel slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error (default: ${default})."`
}

func (f serverFlags) logger(c console) *slog.Logger {
	return slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: f.LogLevel}))
}

// collectSooner has a server's heap grow by half between collections, and not double,
// unless GOGC says otherwise. Most of it is caches without pointers, which cost a
// collection next to nothing.
func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// withData runs f with the data folder claimed, and then closes what f held.
func (f dataFlag) withData(run func(held *closers) error) error {
	lock, err := disk.Lock(f.Data)
	if err != nil {
		return f.explainData(err)
	}
	collectSooner()
	held := closers{lock.Close}
	defer func() {
		for _, release := range slices.Backward(held) {
			_ = release() // a listener that was run is closed already
		}
	}()
	return f.explainData(run(&held))
}

type closers []func() error

func (c *closers) add(release func() error) { *c = append(*c, release) }

// explainData says what to do about a data folder that cannot be opened.
func (f dataFlag) explainData(err error) error {
	switch {
	case errors.Is(err, disk.ErrLocked):
		return fmt.Errorf("the data folder %s is in use by another atajo; stop that one, or choose another folder with --data", f.Data)
	case errors.Is(err, os.ErrPermission), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("cannot use the data folder (%w); choose another with --data", err)
	}
	return err
}

// listen opens the port of a flag, or says what to do about it.
func (c *closers) listen(ctx context.Context, flag, address string) (net.Listener, error) {
	// Every connection has a deadline, so TCP's keep-alive would only add system calls.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, explainListen(flag, address, err)
	}
	c.add(listener.Close)
	return listener, nil
}

func explainListen(flag, address string, err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%s is already in use; stop the program that has it, or choose another address with --%s", address, flag)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("this user may not listen on %s; choose a port above 1023 with --%s", address, flag)
	}
	return fmt.Errorf("%w; give --%s an address of this machine, such as 127.0.0.1:8080", err, flag)
}

// localURL returns the URL at which this machine reaches a listener.
func localURL(listener net.Listener) string {
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func checkAddresses(flag string, addresses ...string) error {
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || host == "") {
			example := cmp.Or(map[string]string{"kafka": "10.0.0.7:9092"}[flag], "10.0.0.5:8082")
			return fmt.Errorf("--%s takes a host and a port, such as %s, not %q", flag, example, address)
		}
	}
	return nil
}

// runAnnouncing runs a server beside a function that waits for it to start, or for
// stopped to be closed.
func runAnnouncing(ctx context.Context, run func(context.Context) error, announce func(stopped <-chan struct{})) error {
	stopped, announced := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(announced)
		announce(stopped)
	}()
	err := run(ctx)
	close(stopped)
	<-announced
	return err
}

// receive reports false if stopped is closed with nothing to receive.
func receive[T any](c <-chan T, stopped <-chan struct{}) (value T, ok bool) {
	select {
	case value = <-c:
		return value, true
	case <-stopped:
	}
	select {
	case value = <-c:
		return value, true
	default:
		return value, false
	}
}

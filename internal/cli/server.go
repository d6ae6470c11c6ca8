package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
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

// explainData says what to do about a data folder that cannot be opened.
func (f serverFlags) explainData(err error) error {
	switch {
	case errors.Is(err, disk.ErrLocked):
		return fmt.Errorf("the data folder %s is in use by another atajo; stop that one, or choose another folder with --data", f.Data)
	case errors.Is(err, os.ErrPermission), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("cannot use the data folder (%w); choose another with --data", err)
	}
	return err
}

// listenOn opens the port of a flag, or says what to do about it.
func listenOn(ctx context.Context, flag, address string) (net.Listener, error) {
	// Every connection has a deadline, so TCP's keep-alive would only add system calls.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(ctx, "tcp", address)
	switch {
	case err == nil:
		return listener, nil
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use; stop the program that has it, or choose another address with --%s", address, flag)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("this user may not listen on %s; choose a port above 1023 with --%s", address, flag)
	}
	return nil, fmt.Errorf("%w; give --%s an address of this machine, such as 127.0.0.1:8080", err, flag)
}

// localURL returns the URL at which this machine reaches a listener.
func localURL(listener net.Listener) string {
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

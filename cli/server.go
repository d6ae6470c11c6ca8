package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"atajo/internal/sys/disk"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/metrics"
)

// serverFlags are those of every role.
type serverFlags struct {
	dataFlag
	LogLevel      logLevel `enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL" help:"debug, info, warn or error (default: ${default})."`
	LogFormat     string   `enum:"text,json" default:"text" help:"Log in text, as key=value pairs, or in json."`
	MetricsListen string   `placeholder:"ADDR" help:"Address for /metrics and /readyz, which need no key there."`
}

// logLevel is a flag that takes a level's name in any letter case.
type logLevel slog.Level

func (l logLevel) String() string { return strings.ToLower(slog.Level(l).String()) }

func (l *logLevel) UnmarshalText(text []byte) error {
	if (*slog.Level)(l).UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not debug, info, warn or error", text)
	}
	return nil
}

func (l logLevel) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// server is what the roles in one process share.
type server struct {
	*closers
	data     string
	log      *slog.Logger
	metrics  *prometheus.Registry
	monitors net.Listener // nil without --metrics-listen
	ready    atomic.Bool
	settings *settings
}

// withServer runs f with the data folder claimed.
func (f serverFlags) withServer(ctx context.Context, c console, line *kong.Context, run func(*server) error) error {
	return f.withData(func(held *closers) (err error) {
		collectSooner()
		signal.Ignore(syscall.SIGHUP) // which operators send to have files read again; they are watched
		var level slog.LevelVar
		level.Set(slog.Level(f.LogLevel))
		options := &slog.HandlerOptions{Level: &level}
		s := &server{closers: held, data: f.Data, log: slog.New(slog.NewTextHandler(c.err, options)), metrics: metrics.NewRegistry()}
		if f.LogFormat == "json" {
			s.log = slog.New(slog.NewJSONHandler(c.err, options))
		}
		if s.settings, err = newSettings(ctx, line, s.log); err != nil {
			return err
		}
		onChange(s, "log-level", func(l logLevel) error { level.Set(slog.Level(l)); return nil })
		if s.addDiskMetrics(); f.MetricsListen != "" {
			if s.monitors, err = s.listen(ctx, "metrics-listen", f.MetricsListen); err != nil {
				return err
			}
		}
		return run(s)
	})
}

// collectSooner has a server's heap grow by half between collections, and not double,
// unless GOGC says otherwise. Most of it is caches without pointers, which cost a
// collection next to nothing.
func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// collectLater lets 32 MiB more garbage gather between collections. A handshake leaves 50 KiB or more, and
// an edge's heap is so small that it would be collected every few hundred. The ballast is never touched, so it takes no memory itself.
func (s *server) collectLater() {
	ballast := make([]byte, 64<<20)
	s.add(func() error {
		runtime.KeepAlive(ballast)
		return nil
	})
}

func (s *server) addDiskMetrics() {
	metrics.Set{Registry: s.metrics}.Gauge("disk_bytes", `The "free" and "total" room on the data folder's disk.`, func(emit metrics.Emit) {
		if space, err := disk.Measure(s.data); err == nil {
			emit(float64(space.Free), "free")
			emit(float64(space.Total), "total")
		}
	}, "room")
}

// announce returns the function that tells people and monitors that the server is ready.
func (s *server) announce(c console, text string) func() {
	return func() {
		s.ready.Store(true)
		fmt.Fprintln(c.out, text)
	}
}

// run runs the roles until they end. beside, if it is not nil, runs meanwhile, and must
// return once stopped is closed.
func (s *server) run(ctx context.Context, roles func(context.Context) error, beside func(stopped <-chan struct{})) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx)) // a drain is watched too
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	tasks.Go(func() { s.settings.watch(running) })
	if beside != nil {
		tasks.Go(func() { beside(running.Done()) })
	}
	if s.monitors != nil {
		tasks.Go(func() {
			if err := listen.Serve(running, listen.NewServer(s.monitoring(ctx), s.log), s.monitors); err != nil {
				s.log.Error("metrics are no longer served", "error", err)
			}
		})
	}
	return roles(ctx)
}

// monitoring returns the routes of --metrics-listen, for a server that drains when ctx ends.
func (s *server) monitoring(ctx context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.ready.Load() || ctx.Err() != nil {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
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

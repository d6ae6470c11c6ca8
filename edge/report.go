package edge

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/netip"
	"sync"
	"time"

	"atajo/internal/wire"
)

func (e *Edge) describe() wire.Report {
	return wire.Report{
		Instance: wire.Instance(e.cfg.Listener), Site: e.site, Clicks: e.clickReport(), Vitals: wire.OwnVitals(e.cfg.Dir),
		Draining: e.decider.Draining(), Ports: wire.Ports{HTTP: listening(e.cfg.Listener), HTTPS: listening(e.cfg.TLSListener)},
		Damaged: e.cold.Damage.Objects(),
	}
}

func (e *Edge) listPeers(ctx context.Context) ([]netip.AddrPort, error) {
	return e.cores.Peers(ctx, wire.Instance(e.cfg.Listener))
}

// listening returns a listener's address, without the host if it has every one.
func listening(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprint(":", tcp.Port)
	}
	return listener.Addr().String()
}

// clickReport returns nil for an edge that counts nothing.
func (e *Edge) clickReport() *wire.Clicks {
	if e.counter == nil {
		return nil
	}
	var report wire.Clicks
	report.Counted, report.Dropped = e.counter.Totals()
	report.PerMinute = e.pace.perMinute(reading{time.Now(), report.Counted + report.Dropped})
	for _, o := range e.outputs {
		report.Spools = append(report.Spools, o.spool.Backlog())
	}
	return &report
}

// paceWindow is the least time over which a pace is told, once an edge has run that long.
const paceWindow = 15 * time.Second

// rateMeter tells how fast a count has lately risen. Its zero value is ready for use.
type rateMeter struct {
	mu           sync.Mutex
	older, newer reading
}

type reading struct {
	at    time.Time
	count uint64
}

// perMinute takes a reading, which it needs several times in each window.
func (p *rateMeter) perMinute(now reading) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.newer.at.IsZero() {
		p.older, p.newer = now, now
	} else if now.at.Sub(p.newer.at) >= paceWindow {
		p.older, p.newer = p.newer, now
	}
	risen := now.count - min(p.older.count, now.count)
	return uint64(math.Round(float64(risen) / max(now.at.Sub(p.older.at), time.Second).Minutes()))
}

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"golang.org/x/sync/errgroup"

	"atajo/internal/sys/ctxsync"
	"atajo/internal/testkit/rig"
)

const floodTime = 6 * time.Second

// measureFlood sends an edge twice as many hellos as it can answer clicks, and meanwhile times visits on connections that
// were open before. The hellos are recorded, since making one costs as much as answering it.
func measureFlood(ctx context.Context, b *bench) (figures []figure, err error) {
	s, err1 := b.filledTestbed(min(b.links, browserLinks))
	id, err2 := b.newIdentity()
	secure, err3 := b.address()
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	edge, err1 := b.startEdge(s, "--tls-listen", secure, "--tls-cert", id.file, "--tls-key", id.file)
	crowd, err2 := newCrowd(s.links, skewed)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	tcp, h3 := newBrowser(crowd, id, secure, "http/1.1", false), newBrowser(crowd, id, secure, "h3", false)
	err = b.asLoad(func() error {
		rates := map[*browser]int{}
		for _, visitors := range []*browser{tcp, h3} { // first, since a flood leaves work behind
			cost, err := oneRound([]contender{b.counting(s, "atajo", edge, visitors.run)}, 0)
			if err != nil {
				return err
			}
			rates[visitors] = int(2e6 / cost[0])
		}
		for _, f := range []struct {
			name   string
			record func(context.Context, *browser, int) (func(int), error)
			of     *browser
		}{{"TCP", recordTCP, tcp}, {"QUIC", recordQUIC, h3}} {
			rate := rates[f.of]
			sendHello, err := f.record(ctx, f.of, rate*int(floodTime.Seconds()))
			if err != nil {
				return err
			}
			more, err := flood(ctx, edge, rate, sendHello, tcp, h3)
			for _, one := range more {
				one.name, one.note = "in a flood over "+f.name+", "+one.name, fmt.Sprintf("%d hellos a second; %s", rate, one.note)
				figures = append(figures, one)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return figures, errors.Join(err, retire(edge), s.core.Stop())
}

func flood(ctx context.Context, edge *rig.Node, perSecond int, sendHello func(int), visitors ...*browser) (figures []figure, err error) {
	flooding, stop := context.WithCancel(ctx)
	defer stop()
	var group errgroup.Group
	waits := make([][]float64, len(visitors))
	for i, v := range visitors {
		connect := v.overTCP
		if v.protocol == http3.NextProtoH3 {
			connect = v.overQUIC
		}
		conn, hangUp, err := connect(ctx)
		if err != nil {
			return nil, err
		}
		group.Go(func() (err error) {
			for err == nil && ctxsync.Sleep(flooding, 5*time.Millisecond) {
				began := time.Now()
				err = v.headOn(ctx, conn)
				waits[i] = append(waits[i], millisecondsSince(began))
			}
			_, hangUpErr := hangUp()
			return errors.Join(err, hangUpErr)
		})
	}
	var sizes []float64
	var hellos sync.WaitGroup
	for began, sent := time.Now(), 0; time.Since(began) < floodTime && ctxsync.Sleep(ctx, time.Millisecond); {
		for due := int(min(time.Since(began), floodTime).Seconds() * float64(perSecond)); sent < due; sent++ {
			n := sent
			hellos.Go(func() { sendHello(n) })
			if sent%100 == 0 {
				size, _ := edge.Memory("RssAnon")
				sizes = append(sizes, float64(size>>20))
			}
		}
	}
	stop()
	hellos.Wait()
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	for i, v := range visitors {
		figures = append(figures, figure{
			name: "99th percentile on an open connection of " + v.protocol + ", ms", value: quantile(waits[i], 0.99), decimals: 1, target: atMost(10),
			note: fmt.Sprintf("median %.1f of %d", quantile(waits[i], 0.5), len(waits[i])),
		})
	}
	return append(figures, memoryFigure("the edge's memory, MiB", sizes)), nil
}

// headOn makes a visit that is no click.
func (b *browser) headOn(ctx context.Context, conn http.RoundTripper) error {
	slug, location := b.link(b.pick(len(b.entries)))
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://s.example/"+string(slug), nil)
	if err != nil {
		return err
	}
	response, err := conn.RoundTrip(request)
	if err != nil {
		return err
	}
	return errors.Join(response.Body.Close(), rig.Reply{Status: response.StatusCode, Header: response.Header}.RedirectsTo(location))
}

// recordTCP returns what sends a hello on a new connection, and leaves at the first byte of its answer.
func recordTCP(ctx context.Context, b *browser, _ int) (func(int), error) {
	near, far := net.Pipe()
	go func() { _ = tls.Client(near, b.config).HandshakeContext(ctx) }()
	defer far.Close()
	hello := make([]byte, 16<<10)
	size, err := far.Read(hello)
	return func(int) {
		conn, err := (&net.Dialer{KeepAlive: -1, Timeout: time.Second}).DialContext(ctx, "tcp", b.address)
		if err != nil {
			return
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write(hello[:size])
		_, _ = io.CopyN(io.Discard, conn, 1)
	}, err
}

// recorder is a socket that sends nothing, and keeps the two packets of a hello.
type recorder struct {
	net.PacketConn
	packets chan []byte
}

func (r recorder) WriteTo(b []byte, _ net.Addr) (int, error) {
	select {
	case r.packets <- bytes.Clone(b):
	default:
	}
	return len(b), nil
}

// recordQUIC returns what sends one of so many hellos, each of which begins another connection. None is followed up.
func recordQUIC(ctx context.Context, b *browser, count int) (func(int), error) {
	to, err := net.ResolveUDPAddr("udp", b.address)
	if err != nil {
		return nil, err
	}
	hellos := make([][2][]byte, count)
	for i := range hellos {
		socket, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		r := recorder{socket, make(chan []byte, 2)}
		dialing, stop := context.WithCancel(ctx)
		go func() {
			hellos[i] = [2][]byte{<-r.packets, <-r.packets}
			stop()
		}()
		_, _ = quic.Dial(dialing, r, to, b.config, nil)
		if err := errors.Join(socket.Close(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	socket, err := net.DialUDP("udp", nil, to)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = socket.Close() })
	}
	return func(i int) {
		for _, packet := range hellos[i] {
			_, _ = socket.Write(packet)
		}
	}, err
}

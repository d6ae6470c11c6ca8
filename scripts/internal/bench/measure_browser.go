package main

import (
	"context"
	"errors"
	"fmt"
)

const browserLinks = 20_000

// measureBrowser compares an edge with nginx and Caddy for a click as a browser makes it.
func measureBrowser(ctx context.Context, b *bench) (figures []figure, err error) {
	s, err := b.filledTestbed(min(b.links, browserLinks))
	if err != nil {
		return nil, err
	}
	links := s.links.forNginx()
	id, err1 := b.newIdentity()
	secure, err2 := b.address()
	crowd, err3 := newCrowd(links, skewed)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	n, err := b.startNginx(links, id, "http2 on; ssl_ecdh_curve X25519MLKEM768;")
	if err != nil {
		return nil, fmt.Errorf("this needs nginx 1.25.1 or later with OpenSSL 3.5 or later, first on the PATH: %w", err)
	}
	caddy, caddyAddress, caddyCrowd, err1 := b.startCaddy(crowd, id)
	edge, err2 := b.startEdge(s, "--tls-listen", secure, "--tls-cert", id.file, "--tls-key", id.file)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	ours := func(protocol string, resume bool) contender {
		return b.counting(s, "atajo", edge, newBrowser(crowd, id, secure, protocol, resume).run)
	}
	nginx := func(resume bool) contender {
		return b.visited("nginx with a log", newBrowser(crowd, id, n.secure, "h2", resume).run, n.Process)
	}
	caddyOver := func(protocol string, resume bool) contender {
		return b.visited("Caddy", newBrowser(caddyCrowd, id, caddyAddress, protocol, resume).run, caddy)
	}
	// compare takes a goal for each contender but the first.
	compare := func(way string, contenders []contender, goals ...target) error {
		costs, err := b.compareCPU(ctx, contenders...)
		for i := 1; i < len(costs); i++ {
			figures = append(figures, costs[0].against(costs[i], fmt.Sprintf("µs per click, %s, × %s", way, contenders[i].name), goals[i-1]))
		}
		return err
	}
	forced := newBrowser(crowd, id, secure, "h2", false)
	forced.config.NextProtos = []string{"h2"}
	err = b.asLoad(func() error {
		return errors.Join(
			compare("TCP, a full handshake", []contender{ours("http/1.1", false), nginx(false), caddyOver("h2", false)}, atMost(0.85), atMost(0.65)),
			compare("TCP, resumed", []contender{ours("http/1.1", true), nginx(true), caddyOver("h2", true)}, atMost(0.85), target{}),
			compare("HTTP/3, a full handshake", []contender{ours("h3", false), caddyOver("h3", false)}, atMost(0.9)),
			compare("HTTP/3, resumed with 0-RTT", []contender{ours("h3", true), caddyOver("h3", true)}, atMost(0.9)),
			compare("TCP, held to HTTP/2", []contender{b.counting(s, "atajo", edge, forced.run), nginx(false)}, target{}),
		)
	})
	return figures, errors.Join(err, s.checkClicks(), n.Stop(), caddy.Stop(), retire(edge), s.core.Stop())
}

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/miekg/dns"

	"atajo/internal/admin"
	"atajo/internal/testkit/rig"
)

const (
	visitorsRoundTrip = 100 * time.Millisecond
	secondHost        = "10.77.0.2"
	nginxPort         = "8443"
)

// journey is a browser in a region, and beyond the delayed link a responder, two edges and nginx.
type journey struct {
	*bench
	cluster *rig.Cluster
	region  *region
	home    *home
	id      identity
	checked bool                 // that the generator is like Chromium
	times   map[string][]float64 // in milliseconds, by the name of the leg
}

// leg is one click, with what is done before it and the route that it must take.
type leg struct {
	name    string
	prepare func() error
	port    string
	route   route
	goal    target
}

// measureRoundTrips times real Chromium's clicks through a delayed link.
func measureRoundTrips(ctx context.Context, b *bench) (figures []figure, err error) {
	j := &journey{bench: b, times: map[string][]float64{}}
	if err := j.start(); err != nil {
		return nil, err
	}
	first := func() error { return errors.Join(j.steer(0, true), filterUDP("ACCEPT")) }
	second := func() error { return j.steer(1, true) }
	blocked := func() error { return errors.Join(j.steer(0, true), filterUDP("DROP")) }
	overTCP := route{host: coreHost}
	withHTTP3 := [][]leg{{
		{name: "a first visit", prepare: first, route: route{coreHost, true}, goal: atMost(2)},
		{name: "a return on a new connection", route: route{coreHost, true}, goal: atMost(1)},
		{name: "a return to another edge", prepare: second, route: route{secondHost, true}, goal: atMost(1)},
		{name: "a return, once UDP is blocked", prepare: blocked, route: overTCP},
	}, {
		{name: "a first visit with UDP blocked", prepare: blocked, route: overTCP, goal: atMost(3)},
		{name: "a return with UDP blocked", route: overTCP, goal: atMost(3)},
	}}
	without := [][]leg{{
		{name: "a first visit with --no-http3", prepare: func() error { return j.steer(0, false) }, route: overTCP},
		{name: "a return with --no-http3", route: overTCP},
		{name: "a first visit to nginx over TCP", port: ":" + nginxPort, route: overTCP},
		{name: "a return to nginx over TCP", port: ":" + nginxPort, route: overTCP},
	}}
	if err := j.travel(ctx, withHTTP3); err != nil {
		return nil, err
	}
	for _, edge := range j.cluster.Edges {
		edge.Command = edge.Command.WithArgs("--no-http3")
		if err := edge.Start(); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(j.cluster.Start(), j.travel(ctx, without)); err != nil {
		return nil, err
	}
	for _, l := range slices.Concat(slices.Concat(withHTTP3, without)...) {
		// The link's delay is a floor, to which the work at both ends adds.
		times := j.times[l.name]
		figures = append(figures, figure{
			name: "round trips of " + l.name, value: math.Floor(quantile(times, 0.5) / float64(visitorsRoundTrip.Milliseconds())), target: l.goal,
			note: fmt.Sprintf("median %.0f ms; %.0f to %.0f in %d", quantile(times, 0.5), quantile(times, 0), quantile(times, 1), len(times)),
		})
	}
	return append(figures, figure{
		name:  "ms of a first visit with UDP blocked, × --no-http3",
		value: quantile(j.times[withHTTP3[1][0].name], 0.5) / quantile(j.times[without[0][0].name], 0.5), decimals: 2, target: atMost(1.05),
	}), nil
}

func edgeHosts() []string { return []string{coreHost, secondHost} }

func (j *journey) start() (err error) {
	if j.id, err = j.newIdentity(); err != nil {
		return err
	}
	if j.region, err = newRegion(1, j.dir, visitorsRoundTrip); err != nil {
		return err
	}
	j.onClose(j.region.close)
	if err := errors.Join(execute(ip("address add %s/32 dev lo", secondHost)), execute(j.region.inside(ip("route add %s via 10.77.1.1", secondHost)))); err != nil {
		return err
	}
	if j.home, err = j.startHome(j.id); err != nil {
		return err
	}
	if j.cluster, err = j.layOut(1, 2); err != nil {
		return err
	}
	c := j.cluster
	j.onClose(c.Close)
	setFlag(c.Cores[0], "--base-url", "https://s.example")
	for i, edge := range c.Edges {
		edge.Command = edge.Command.WithArgs("--tls-listen", edgeHosts()[i]+":443", "--tls-cert", j.id.file, "--tls-key", j.id.file,
			"--public-ip", edgeHosts()[i], "--health-url", "http://"+edge.Visitor.Addr+"/.health")
	}
	responder, err := c.AddResponder()
	if err != nil {
		return err
	}
	responder.DNS = coreHost + ":53"
	setFlag(responder, "--listen", responder.DNS)
	if err := c.Start(); err != nil {
		return err
	}
	asked := admin.NewLink{CustomAlias: "sale"}
	asked.LongURL = homeURL
	if _, err := c.Cores[0].Admin.Create(asked); err != nil {
		return err
	}
	_, err = j.startNginx(linkHome("sale"), j.id, "listen "+coreHost+":"+nginxPort+" ssl deferred; http2 on; ssl_ecdh_curve X25519MLKEM768;")
	if err != nil {
		return fmt.Errorf("this needs the nginx of the measure browser, first on the PATH: %w", err)
	}
	return nil
}

// filterUDP sets what the servers' namespace does with packets for HTTP/3.
func filterUDP(verdict string) error {
	return execute(rig.Command{Path: "iptables", Args: []string{"--insert", "INPUT", "--protocol", "udp", "--dport", "443", "--jump", verdict}})
}

// steer leaves one edge in DNS, and waits for that and for the HTTPS record to be there or not.
func (j *journey) steer(edge int, record bool) error {
	c := j.cluster
	drain := func(method string, n *rig.Node) error {
		return c.Cores[0].Admin.Call(method, "/api/v1/cluster/edges/"+n.Name+"/drain", nil, nil)
	}
	if err := errors.Join(drain(http.MethodDelete, c.Edges[edge]), drain(http.MethodPost, c.Edges[1-edge])); err != nil {
		return err
	}
	responder := c.Responders[0]
	return responder.Await(func() error {
		time.Sleep(20 * time.Millisecond) // stays under the responder's rate limit
		a, err1 := dns.Exchange(new(dns.Msg).SetQuestion(zoneName, dns.TypeA), responder.DNS)
		https, err2 := dns.Exchange(new(dns.Msg).SetQuestion(zoneName, dns.TypeHTTPS), responder.DNS)
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		if len(a.Answer) != 1 || dns.Field(a.Answer[0], 1) != edgeHosts()[edge] || record != (len(https.Answer) > 0) {
			return fmt.Errorf("the responder gives %v and %v", a.Answer, https.Answer)
		}
		return nil
	})
}

// travel gives each list of legs to a new browser, in every round.
func (j *journey) travel(ctx context.Context, browsers [][]leg) error {
	for _, legs := range slices.Repeat(browsers, j.rounds) {
		clicks, err := j.clickThrough(ctx, legs)
		if err != nil {
			return err
		}
		if len(clicks) != len(legs) {
			return fmt.Errorf("for %d clicks the browser has logged %+v", len(legs), clicks)
		}
		for i, l := range legs {
			progress("  %s: %+v", l.name, clicks[i])
			if clicks[i].route != l.route {
				return fmt.Errorf("%s took the route %+v, not %+v", l.name, clicks[i].route, l.route)
			}
			j.times[l.name] = append(j.times[l.name], clicks[i].milliseconds)
		}
	}
	return nil
}

func (j *journey) clickThrough(ctx context.Context, legs []leg) ([]loggedClick, error) {
	c, err := j.startChromium(ctx, j.region, j.home)
	if err == nil && !j.checked {
		j.checked, err = true, j.home.hellos.checkGenerator(j.id)
	}
	if err != nil {
		return nil, err
	}
	for _, l := range legs {
		if l.prepare != nil {
			err = l.prepare()
		}
		if err == nil {
			err = c.click(ctx, "https://s.example"+l.port+"/sale")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return c.quit()
}

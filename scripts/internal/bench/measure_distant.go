package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"atajo/internal/admin"
	"atajo/internal/testkit/rig"
)

// measureDistant repeats the checks of edges with each in a region of its own.
func measureDistant(ctx context.Context, c cluster) (figures []figure, err error) {
	var regions []*region
	defer func() {
		for _, r := range regions {
			err = errors.Join(err, r.close())
		}
	}()
	for i, edge := range c.Edges {
		r, err := newRegion(i+1, c.Dir, 150*time.Millisecond)
		if err != nil {
			return nil, err
		}
		regions = append(regions, r)
		edge.Command, edge.Visitor.Addr = r.inside(edge.Command), r.directAddr
		setFlag(edge, "--listen", ":"+edgePort)
	}
	for _, core := range c.Cores {
		core.Addr = net.JoinHostPort(coreHost, core.Addr[strings.LastIndexByte(core.Addr, ':')+1:])
		setFlag(core, "--cluster-listen", core.Addr)
	}
	for _, core := range c.Cores {
		setFlag(core, "--join", c.CoreAddresses())
	}
	c.pairEdges()
	if _, err := c.whole(); err != nil {
		return nil, err
	}

	var known links
	for _, step := range []struct {
		name string
		run  func() ([]figure, error)
	}{
		{"round trips", func() ([]figure, error) { return roundTrips(regions) }},
		{"first tries", func() ([]figure, error) { return c.firstTries(ctx) }},
		{"edits", func() ([]figure, error) { return c.editDelays(ctx, target{}) }},
		{"empty edges", func() ([]figure, error) { return c.emptyStarts(&known) }},
		{"outage", func() ([]figure, error) { return c.outage(known) }},
	} {
		progress("  %s", step.name)
		more, err := step.run()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, fmt.Errorf("%s: %w", step.name, err)
		}
		for _, f := range more {
			f.name = "distant: " + f.name
			figures = append(figures, f)
		}
	}
	return figures, nil
}

func roundTrips(regions []*region) ([]figure, error) {
	var delayed, direct []float64
	for _, r := range regions {
		for range 7 {
			far, farErr := connectTime(r.delayedAddr)
			near, nearErr := connectTime(r.directAddr)
			if err := errors.Join(farErr, nearErr); err != nil {
				return nil, err
			}
			delayed, direct = append(delayed, far), append(direct, near)
		}
	}
	return []figure{{
		name: "ms of round trip between core and edge, median", value: quantile(delayed, 0.5), decimals: 1,
		note: fmt.Sprintf("%.1f to %.1f; a visitor's is %.1f", quantile(delayed, 0), quantile(delayed, 1), quantile(direct, 0.5)),
	}}, nil
}

// emptyStarts puts links into the core's segments, and times each edge from its start
// with no folder until it is ready. From here on an edge knows every core node.
func (c cluster) emptyStarts(known *links) ([]figure, error) {
	const count = 100_000
	for _, edge := range c.Edges {
		if err := errors.Join(edge.Stop(), os.RemoveAll(edge.Data)); err != nil {
			return nil, err
		}
		setFlag(edge, "--core", c.CoreAddresses())
	}
	var err error
	if *known, err = loadLinks(c.Cores[0], count); err != nil {
		return nil, err
	}
	if err := rig.Until(c.level); err != nil {
		return nil, err
	}
	for _, core := range c.Cores {
		if _, err := core.Admin.Snapshot(); err != nil {
			return nil, err
		}
	}
	var seconds []float64
	for _, edge := range c.Edges {
		began := time.Now()
		if err := edge.Start(); err != nil {
			return nil, err
		}
		if err := edge.AwaitReady(); err != nil {
			return nil, err
		}
		seconds = append(seconds, time.Since(began).Seconds())
		if err := edge.Visitor.Expect(known.slugs, known.locations); err != nil {
			return nil, fmt.Errorf("%s is ready, but: %w", edge.Name, err)
		}
	}
	held, err := c.Binary.Inspect(c.Edges[0].Data)
	return []figure{{
		name: "seconds until an empty edge is ready, median", value: quantile(seconds, 0.5), decimals: 2,
		note: fmt.Sprintf("worst %.2f of %d; %d made-up links in %d bytes", quantile(seconds, 1), len(seconds), held.Links, held.MappedBytes),
	}}, err
}

func loadLinks(core *rig.Node, count int) (l links, err error) {
	asked := make([]admin.NewLink, count)
	for i := range asked {
		asked[i].LongURL = newDestination()
		l.locations = append(l.locations, asked[i].LongURL)
	}
	l.slugs, err = core.Admin.Load(asked)
	return l, err
}

// outage kills every core node and checks the edges, then kills and starts those
// and checks them again. The given links are in segments; the further links and the
// deletion that it makes first are only in the edges' journals.
func (c cluster) outage(inSegments links) (figures []figure, _ error) {
	deleted := inSegments.slugs[0]
	known, err := loadLinks(c.Cores[0], 1000)
	if err != nil {
		return nil, err
	}
	known.addAll(links{inSegments.slugs[1:], inSegments.locations[1:]})
	if err := c.Cores[0].Admin.Call(http.MethodDelete, rig.LinkPath(deleted), nil, nil); err != nil {
		return nil, err
	}
	// The feed is in order, so an edge that has the deletion knows the links too.
	for _, edge := range c.Edges {
		if err := edge.Await(func() error { return expectMiss(edge, deleted, http.StatusNotFound) }); err != nil {
			return nil, err
		}
	}
	for _, core := range c.Cores {
		if err := core.Kill(); err != nil {
			return nil, err
		}
	}
	figures, err = c.checkAlone("core dead", known, deleted)
	if err != nil {
		return nil, err
	}
	for _, edge := range c.Edges {
		if err := edge.Start(); err != nil {
			return nil, err
		}
		if err := edge.AwaitReady(); err != nil {
			return nil, err
		}
	}
	more, err := c.checkAlone("core dead, edges restarted", known, deleted)
	return append(figures, more...), err
}

// checkAlone times misses first, while an edge may not yet know that the core is gone.
func (c cluster) checkAlone(state string, known links, deleted string) ([]figure, error) {
	const missesPerEdge = 20
	var misses tally
	together(c.Edges, func(_ int, edge *rig.Node) error {
		for range missesPerEdge {
			misses.count(func() error { return expectMiss(edge, newAlias(), http.StatusServiceUnavailable) })
		}
		return nil
	})
	if misses.failed > 0 {
		return nil, misses.firstFailure
	}
	var wrong, revived float64
	for _, edge := range c.Edges {
		if err := edge.Visitor.Sweep(known.slugs, func(i int, reply rig.Reply) error {
			if reply.RedirectsTo(known.locations[i]) != nil {
				wrong++
			}
			return nil
		}); err != nil {
			return nil, err
		}
		if err := expectMiss(edge, deleted, http.StatusNotFound); errors.Is(err, errNoMiss) {
			revived++
		} else if err != nil {
			return nil, err
		}
	}
	return []figure{
		{name: state + ": known links not answered", value: wrong, target: none(), note: fmt.Sprintf("of %d on each edge", len(known.slugs))},
		{name: state + ": edges that revive a deleted link", value: revived, target: none()},
		{
			name: state + ": ms for a miss, worst", value: quantile(misses.milliseconds, 1), decimals: 1,
			note: fmt.Sprintf("median %.1f of %d", quantile(misses.milliseconds, 0.5), len(misses.milliseconds)),
		},
	}, nil
}

var errNoMiss = errors.New("not a miss")

func expectMiss(edge *rig.Node, slug string, status int) error {
	reply, err := edge.Visitor.Get("/" + slug)
	if err == nil && reply.Status != status {
		err = fmt.Errorf("%w: %s answers /%s with %d", errNoMiss, edge.Name, slug, reply.Status)
	}
	return err
}

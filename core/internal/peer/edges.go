package peer

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/wire"
	"atajo/raftnode"
)

const relayInterval = 500 * time.Millisecond

func (s *Server) relay(_ *http.Request) (any, error) {
	return wire.Relay{Vitals: s.Cluster.Vitals(), Edges: s.Fleet.Sightings(), Responders: s.Fleet.Checkins(), Digests: s.Cluster.Digests()}, nil
}

func (s *Server) peers(r *http.Request) (any, error) {
	peers, known := s.Fleet.Peers(nameOf(r), r.FormValue("instance"), s.DB.Head().Revoked)
	if !known {
		return nil, errors.New("this node does not know every edge yet")
	}
	return peers, nil
}

// Members returns the core nodes as they were a moment ago.
func (s *Server) Members() []raftnode.Member { return s.members.Get() }

// locate fills in the host of an edge that listens on every address.
func (s *Server) locate(r *http.Request, ports wire.Ports) wire.Ports {
	from := r.RemoteAddr
	if r.TLS == nil { // it is in this process
		from = s.Address
	}
	host, _, _ := net.SplitHostPort(from)
	for _, address := range []*string{&ports.HTTP, &ports.HTTPS} {
		if port, hostless := strings.CutPrefix(*address, ":"); hostless {
			*address = net.JoinHostPort(host, port)
		}
	}
	return ports
}

// learnEdges keeps asking the other nodes for their edges. A takedown must also
// wait for an edge that cannot reach this node or was never told of it, as the
// edge inside another node's "serve" is not.
func (s *Server) learnEdges(ctx context.Context) {
	for ticker := time.NewTicker(relayInterval); ; {
		var calls sync.WaitGroup
		s.members.Set(s.DB.Node.Members(ctx))
		for _, member := range s.members.Get() {
			if !member.Reachable || member.Name == s.Name || s.Dial == nil {
				continue
			}
			client := s.clients.of(member.Address, s.Dial)
			calls.Go(func() {
				attempt, cancel := context.WithTimeout(ctx, heartbeatInterval)
				defer cancel()
				asked := time.Now()
				if relay, err := client.Relay(attempt); err == nil {
					s.Fleet.RecordCore(member.Name, relay)
					s.Fleet.Learn(asked, relay.Edges)
					s.Fleet.LearnCheckins(asked, relay.Responders)
				}
			})
		}
		calls.Wait()
		for _, name := range s.Cluster.Diverged(s.members.Get()) {
			if s.DB.LogLimit.Allow("diverged " + name) {
				s.DB.Log.Error(`the state of a core node differs from another's; "atajo doctor" says what to do`, "node", name)
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// catchUpWait keeps a node without a quorum from holding up an edge's report.
const catchUpWait = 300 * time.Millisecond

// checkHistory reports whether an edge of this epoch has a change that the cluster lacks. That
// shows that the core's data was put back from a copy, which the cluster then remembers.
func (s *Server) checkHistory(ctx context.Context, at wire.Point) (diverged bool) {
	ctx, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	head := s.DB.Head()
	// An edge may have followed a node that is ahead of this one.
	if !head.Initialised() || at.Origin != head.Origin || at.Position.Change > head.Position.Change && s.DB.Node.CatchUp(ctx) != nil {
		return false
	}
	_ = s.DB.Store.Read(func(r *state.Reader) (err error) { // one that cannot be read shows nothing
		diverged, err = r.Lacks(at.Position)
		return err
	})
	if diverged && head.DivergedAt == 0 && head.Level() >= 2 {
		_, _ = s.DB.Propose(ctx, state.Command{Diverged: s.Opened.UnixMilli()}) // the edge reports again in a second
	}
	if diverged && s.DB.LogLimit.Allow("diverged edge") {
		s.DB.Log.Error(`an edge has changes that the core has lost, and gets no more; if the core's data was put back from a copy, run "atajo cluster recover"`)
	}
	return diverged
}

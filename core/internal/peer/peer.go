// Package peer is the core's side of the wire protocol: what a node serves to
// the rest of its cluster.
package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"atajo/core/internal/fleet"
	"atajo/core/internal/publish"
	"atajo/core/internal/service"
	"atajo/core/internal/service/cluster"
	"atajo/core/internal/service/reports"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/admin"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/listen"
	"atajo/internal/trust"
	"atajo/internal/wire"
	"atajo/raftnode"
)

// Server answers edges and the other core nodes.
type Server struct {
	Name       string    // this node's
	Address    string    // and its cluster address, if it has one
	Opened     time.Time // when it opened its data folder
	DB         *service.DB
	Publisher  *publish.Publisher
	Fleet      *fleet.Fleet
	Responders *fleet.Responders
	Stats      *stats.Store
	Reports    *reports.Service
	Cluster    *cluster.Service
	// Dial connects to another core node. It is nil for a node that stays alone.
	Dial func(ctx context.Context, address string) (net.Conn, error)

	// Object is told of a sign that this node, which has no cluster yet, is not the first here.
	Object func(reason error)

	leader ctxsync.Value[uint64] // the leader's latest change, or 0 if it is out of reach

	members    ctxsync.Value[[]raftnode.Member]
	clients    clients
	holders    holders
	deliveries atomic.Int32 // of batches, under way
	copying    sync.Mutex
}

// An endpoint is a route of the cluster port, and the role that it is for.
type endpoint struct {
	pattern string
	role    trust.Role
	serve   route
}

func (s *Server) endpoints() []endpoint {
	return []endpoint{
		{"GET " + wire.PathManifest, trust.Edge, s.manifest},
		{"GET " + wire.PathFiles + "{name}", trust.Edge, s.file},
		{"POST " + wire.PathFeed, trust.Edge, s.feed},
		{"POST " + wire.PathReaches, trust.Edge, withMessage(s.reaches)},
		{"POST " + wire.PathRecords, trust.Edge, withMessage(s.record)},
		{"GET " + wire.PathLatest, trust.Edge, withReply(s.latest)},
		{"GET " + wire.PathTip, trust.Edge, withReply(s.tip)},
		{"POST " + wire.PathReport, trust.Edge, withMessage(s.report)},
		{"POST " + wire.PathRecall, trust.Edge, withMessage(s.recall)},
		{"GET " + wire.PathPeers, trust.Edge, withReply(s.peers)},
		{"POST " + wire.PathAbuseReports, trust.Edge, withMessage(s.reportAbuse)},
		{"POST " + wire.PathVisits, trust.Edge, withMessage(s.takeVisits)},
		{"POST " + wire.PathClicks, trust.Edge, s.deliver},
		{"POST " + wire.PathReceipts, trust.Edge, withMessage(s.receipts)},
		{"POST " + wire.PathSecrets, trust.Edge, withMessage(s.secrets)},
		{"GET " + wire.PathChallenges + "{token}", trust.Edge, withReply(s.challenge)},
		{"GET " + wire.PathImages + "{id}", trust.Edge, withReply(s.image)},

		{"POST " + wire.PathCheckin, trust.Responder, withMessage(s.checkin)},

		{"GET " + wire.PathRelay, trust.Core, withReply(s.relay)},
		{"GET " + wire.PathMarks, trust.Core, withReply(s.marks)},
		{"POST " + wire.PathLog, trust.Core, s.log},
		{"GET " + wire.PathStore, trust.Core, s.store},
	}
}

// Handler returns the server's routes.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, e := range s.endpoints() {
		mux.Handle(e.pattern, s.only(e.role, e.serve))
	}
	mux.Handle("/raft/", s.only(trust.Core, s.DB.Node.Handler()))
	return mux
}

// only refuses those who may not act in a role.
func (s *Server) only(role trust.Role, next http.Handler) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := s.admit(r, role)
		if err == nil {
			next.ServeHTTP(w, r)
		}
		return err
	}
}

// admit is asked again by a route that has waited: a token may have been revoked since, or this
// node may only now have got the state that suspends it.
func (s *Server) admit(r *http.Request, role trust.Role) error {
	who, head := peerOf(r), s.DB.Head()
	if err := who.Check(role); err != nil {
		return fmt.Errorf("%w: %w", wire.ErrForbidden, err)
	}
	if who.Role != trust.Core && head.Revoked[who.Name] {
		return fmt.Errorf("the token %q has been %w; make one with a new name: %q", who.Name, wire.ErrRevoked, role.Command())
	}
	if r.TLS != nil && who.Role != trust.Core && head.TokenSuspended(who.Name, who.Issued) {
		from, _, _ := net.SplitHostPort(r.RemoteAddr)
		s.Fleet.Refuse(admin.Token{Name: who.Name, Address: from})
		return fmt.Errorf(`%w: the token %q is from before the core was restored, and works again after "atajo cluster confirm"`, wire.ErrForbidden, who.Name)
	}
	return nil
}

// peerOf returns who sent a request. Only this process can connect without TLS.
func peerOf(r *http.Request) trust.Peer {
	if r.TLS == nil {
		return trust.Peer{Role: trust.Follower}
	}
	return trust.PeerOf(r.TLS)
}

// hasRolelessToken reports whether a request came with a token that opens the routes of both roles.
func hasRolelessToken(r *http.Request) bool { return r.TLS != nil && peerOf(r).Role == trust.Follower }

func nameOf(r *http.Request) string { return cmp.Or(peerOf(r).Name, "local") }

func (s *Server) report(r *http.Request, report wire.Report) (any, error) {
	if head := s.DB.Head(); report.At.Origin.Cluster == head.Origin.Cluster && head.NeedsSkip(report.At.Origin.Epoch, report.IDsBelow) {
		if _, err := s.DB.Propose(r.Context(), state.Command{SkipIDs: report.IDsBelow}); err != nil {
			return nil, err
		}
	}
	if report.At != (wire.Point{}) && r.TLS != nil && !s.DB.Head().Initialised() {
		s.Object(fmt.Errorf("the edge %s has the links of an earlier one", nameOf(r)))
	}
	report.Diverged = s.checkHistory(r.Context(), report.At)
	report.Ports, report.Vitals.RolelessToken = s.locate(r, report.Ports), hasRolelessToken(r)
	reply := s.Fleet.Record(r.Context(), nameOf(r), report)
	reply.Steered = report.Site != nil && s.steered(nameOf(r), report.Instance)
	return reply, nil
}

func (s *Server) recall(r *http.Request, offer wire.Offer) (any, error) {
	ctx, cancel := context.WithTimeout(r.Context(), heartbeatInterval)
	defer cancel()
	return s.Fleet.Recall.Hear(ctx, nameOf(r), offer), nil
}

// reportAbuse puts a visitor's report in the review queue.
func (s *Server) reportAbuse(r *http.Request, report wire.AbuseReport) (any, error) {
	_, err := s.DB.Propose(r.Context(), state.Command{ReportAbuse: &state.ReportAbuse{Link: report.Link, Reason: service.CleanLine(report.Reason)}})
	switch {
	case errors.Is(err, state.ErrQueueFull):
		return nil, wire.ErrFull
	case err != nil && !errors.Is(err, state.ErrNotFound): // a link that is gone needs no review
		return nil, err
	}
	return nil, nil
}

// A route returns an error only before it has begun its answer. After that, the
// reader's checksums tell an answer that was cut off.
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := serve(w, r); err != nil {
		wire.WriteError(w, err)
	}
}

// withReply makes a route that answers in JSON.
func withReply(answer func(*http.Request) (any, error)) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		reply, err := answer(r)
		if err == nil {
			wire.WriteJSON(w, reply)
		}
		return err
	}
}

// withMessage is withReply for a request that has a body in JSON.
func withMessage[T any](answer func(*http.Request, T) (any, error)) route {
	return withReply(func(r *http.Request) (any, error) {
		var message T
		if err := wire.ReadJSON(r.Body, &message); err != nil {
			return nil, err
		}
		return answer(r, message)
	})
}

func (s *Server) manifest(w http.ResponseWriter, r *http.Request) error {
	m, err := s.Publisher.Manifest(r.Context())
	if err != nil {
		return err
	}
	etag := strconv.Quote(m.Journal) // every manifest has a journal of its own
	if r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	w.Header().Set("ETag", etag)
	body := wire.Compress(w)
	defer body.Close()
	_, _ = body.Write(m.Bytes())
	return nil
}

func (s *Server) file(w http.ResponseWriter, r *http.Request) error {
	offset, err := strconv.ParseInt(r.FormValue("offset"), 10, 64)
	if err != nil {
		return fmt.Errorf("%w: offset: %w", wire.ErrBadRequest, err)
	}
	f, err := s.Publisher.Open(r.PathValue("name"))
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s: %w", r.PathValue("name"), wire.ErrRetired)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return fmt.Errorf("%w: %w", wire.ErrBadRequest, err)
	}
	body := wire.Compress(listen.Stream(w))
	defer body.Close()
	_, _ = io.Copy(body, f)
	return nil
}

func (s *Server) latest(r *http.Request) (any, error) {
	return s.latestPoint(r.Context())
}

func (s *Server) tip(r *http.Request) (any, error) {
	ctx, cancel := context.WithTimeout(r.Context(), heartbeatInterval)
	defer cancel()
	_ = s.DB.Node.CatchUp(ctx) // without a quorum, what this node has is the best there is
	return s.point(), nil
}

func (s *Server) latestPoint(ctx context.Context) (wire.Point, error) {
	if err := s.DB.Node.CatchUp(ctx); err != nil {
		return wire.Point{}, err
	}
	return s.point(), nil
}

func (s *Server) point() wire.Point {
	head := s.DB.Head()
	return wire.Point{Origin: head.Origin, Position: head.Position}
}

// Package peer is the core's side of the wire protocol: what a node serves to
// the rest of its cluster.
package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"atajo/core/internal/publish"
	"atajo/core/internal/state"
	"atajo/internal/watch"
	"atajo/internal/wire"
	"atajo/raftnode"
)

// Server answers edges.
type Server struct {
	Node      *raftnode.Node
	Store     *state.Store
	Publisher *publish.Publisher

	leader watch.Value[uint64] // the leader's latest change, or 0 if it is out of reach
}

// Handler returns the server's routes.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+wire.PathManifest, route(s.manifest))
	mux.Handle("GET "+wire.PathFiles+"{name}", route(s.file))
	mux.Handle("POST "+wire.PathFeed, route(s.feed))
	mux.Handle("GET "+wire.PathLatest, route(s.latest))
	return mux
}

// A route returns an error only before it has begun its answer. After that, the
// reader's checksums tell an answer that was cut off.
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := serve(w, r); err != nil {
		wire.WriteError(w, err)
	}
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
	body := wire.Compress(patient(w))
	defer body.Close()
	_, _ = io.Copy(body, f)
	return nil
}

func (s *Server) latest(w http.ResponseWriter, r *http.Request) error {
	point, err := s.latestPoint(r.Context())
	if err == nil {
		wire.WriteJSON(w, point)
	}
	return err
}

func (s *Server) latestPoint(ctx context.Context) (wire.Point, error) {
	if err := s.Node.CatchUp(ctx); err != nil {
		return wire.Point{}, err
	}
	head := s.Store.Head()
	return wire.Point{Origin: head.Origin, Position: head.Position}, nil
}

// Package checkpoints is a Raft snapshot store whose snapshots are folders.
//
// Raft's stock store writes the whole state out at every snapshot. Here the
// state machine makes a folder of hard links instead, and the bytes are read
// only when a follower needs them.
//
// A snapshot exists once its folder has its final name. Whatever else is in the
// store was left by a crash and is removed on opening.
package checkpoints

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"atajo/internal/sys/disk"
	"atajo/internal/sys/fault"
)

const (
	draftPrefix   = "draft-"
	metaFile      = "meta.json"
	stateFolder   = "state"
	formatVersion = 1
)

// Store implements [raft.SnapshotStore]. It keeps the latest snapshot, and any
// older one for as long as it is being read.
type Store struct {
	dir   string
	check func(path string) error

	mu      sync.Mutex
	latest  *raft.SnapshotMeta
	readers map[string]int
	sending int       // readers of an archive
	wanted  time.Time // until when the log after the last one sent may be needed
	failed  string    // the ID of the last one that could not be sent for a file's check
}

// Damaged reports whether a file of the latest snapshot has failed its check.
func (s *Store) Damaged() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest != nil && s.failed == s.latest.ID
}

// Sending reports whether a follower is being sent a snapshot, or has had less time to go on
// from one than the sending took.
func (s *Store) Sending() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sending > 0 || time.Now().Before(s.wanted)
}

type storedMeta struct {
	Format int
	raft.SnapshotMeta
}

// Open opens or creates the store in dir. A file is sent only if it passes a check.
func Open(dir string, check func(path string) error) (*Store, error) {
	if err := os.MkdirAll(dir, disk.DirMode); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, check: check, readers: map[string]int{}}
	var latest string
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), draftPrefix) {
			latest = entry.Name() // names sort by index
		}
	}
	if latest != "" {
		if s.latest, err = s.readMeta(latest); err != nil {
			return nil, err
		}
	}
	return s, disk.Prune(dir, func(name string) bool { return name == latest })
}

func (s *Store) readMeta(id string) (*raft.SnapshotMeta, error) {
	path := filepath.Join(s.dir, id, metaFile)
	b, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var meta storedMeta
	if err := json.Unmarshal(b, &meta); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if meta.Format != formatVersion {
		return nil, fmt.Errorf("%s has format %d, which this release cannot read", path, meta.Format)
	}
	return &meta.SnapshotMeta, nil
}

// List returns the latest snapshot, if there is one.
func (s *Store) List() ([]*raft.SnapshotMeta, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		return nil, nil
	}
	return []*raft.SnapshotMeta{s.latest}, nil
}

// Open returns a snapshot as a [*Reader].
func (s *Store) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	meta, err := s.readMeta(id)
	if err != nil {
		return nil, nil, err
	}
	s.readers[id]++
	return meta, &Reader{Dir: filepath.Join(s.dir, id, stateFolder), Index: meta.Index, store: s, id: id}, nil
}

// publish gives a finished draft its name and retires the snapshot before it.
func (s *Store) publish(draft string, meta *raft.SnapshotMeta) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := disk.Rename(draft, filepath.Join(s.dir, meta.ID)); err != nil {
		return err
	}
	// One of our own can finish after a later one that the leader sent.
	older := meta
	if s.latest == nil || s.latest.Index <= meta.Index {
		older, s.latest = s.latest, meta
	}
	if older == nil {
		return nil
	}
	return s.retire(older.ID)
}

func (s *Store) retire(id string) error {
	if s.readers[id] > 0 || id == s.latest.ID {
		return nil
	}
	fault.Step("remove " + filepath.Join(s.dir, id))
	return os.RemoveAll(filepath.Join(s.dir, id))
}

// Reader is an open snapshot. Read it as an archive, or use its folder.
type Reader struct {
	// Dir is the state machine's checkpoint. It stays until Close.
	Dir string
	// Index is the last entry of the log that it holds.
	Index uint64

	store   *Store
	id      string
	archive *io.PipeReader
	began   time.Time
	packing sync.WaitGroup
	closed  bool
}

// Read returns the next bytes of the checkpoint as a tar archive.
func (r *Reader) Read(b []byte) (int, error) {
	if r.archive == nil {
		var w *io.PipeWriter
		r.archive, w = io.Pipe()
		r.store.mu.Lock()
		r.began, r.store.sending = time.Now(), r.store.sending+1
		r.store.mu.Unlock()
		r.packing.Go(func() { w.CloseWithError(disk.Pack(w, r.Dir, r.check)) })
	}
	return r.archive.Read(b)
}

func (r *Reader) check(path string) error {
	err := r.store.check(path)
	if err != nil {
		r.store.mu.Lock()
		defer r.store.mu.Unlock()
		r.store.failed = r.id
	}
	return err
}

// Close lets the store retire the snapshot.
func (r *Reader) Close() (err error) {
	if r.closed {
		return nil
	}
	r.closed = true
	if r.archive != nil {
		err = r.archive.Close()
		r.packing.Wait()
	}
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.archive != nil {
		s.sending--
		if until := time.Now().Add(time.Since(r.began)); until.After(s.wanted) {
			s.wanted = until
		}
	}
	if s.readers[r.id]--; s.readers[r.id] == 0 {
		delete(s.readers, r.id)
	}
	return errors.Join(err, s.retire(r.id))
}

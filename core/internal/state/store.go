// Package state is the core's replicated state machine, kept in Pebble.
//
// Apply is deterministic: it reads nothing but the store and the command, which
// carries its own time. Each call writes its rows, its changes for the feed and
// the Raft index in one batch, so the three never disagree. Only the domains,
// workspaces and keys are held in memory; nothing here grows in memory with the number of links.
package state

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"atajo/core/internal/database"
	"atajo/internal/link"
	"atajo/internal/shortcode"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/release"
	"atajo/snapshot"
)

// Store implements raftnode.StateMachine.
type Store struct {
	db  *database.DB
	dir string
	// mark closes the node's folder to older releases, before a level's first row is stored.
	mark func(level int) error
	head ctxsync.Value[Head]

	writing sync.Mutex // held by Apply, and by whatever else writes a replicated row
	readers sync.Map   // of *Reader, those that are open
	digests digests
	opened  atomic.Uint64 // rises when the store is replaced

	files    sync.Mutex // held to change the segments, or to keep them as they are
	segments atomic.Pointer[segments]
}

// Head is the small part of the state that every request needs. It is never
// changed once the store has published it.
type Head struct {
	meta
	Domains map[uint32]link.Domain
	Hosts   link.Hosts
	Revoked map[string]bool // names of tokens
	// Confirmed is the names of the tokens from before a restore that an admin has let in again.
	Confirmed map[string]bool
	Keys      map[uint64]APIKey
	KeyIDs    map[Hash]uint64 // by the hash of the secret

	Workspaces   map[uint32]Workspace
	WorkspaceIDs map[string]uint32 // by the folded name
	Given        map[uint32]int    // how many workspaces other than the default one have a domain
}

// meta is the one row that every Apply rewrites.
type meta struct {
	FeatureLevel int               `cbor:"1,keyasint"`
	Applied      uint64            `cbor:"2,keyasint"`
	Origin       snapshot.Origin   `cbor:"3,keyasint"`
	Position     snapshot.Position `cbor:"4,keyasint"`
	CodeKey      shortcode.Key     `cbor:"5,keyasint"`
	NextID       uint64            `cbor:"6,keyasint"` // the first ID that no lease has covered

	Ceiling ceiling       `cbor:"7,keyasint,omitzero"`
	MinID   uint64        `cbor:"8,keyasint,omitzero"` // no lower ID is issued, whatever lease covers it
	Fork    snapshot.Fork `cbor:"9,keyasint,omitzero"`
	EpochID uint64        `cbor:"10,keyasint,omitzero"` // the first ID of an epoch that began with a restore
	// SettingsVersion counts the changes to what edges and responders fetch outside the feed.
	SettingsVersion uint64 `cbor:"11,keyasint,omitzero"`

	LastKey   uint64   `cbor:"12,keyasint,omitzero"`
	LastEntry uint64   `cbor:"13,keyasint,omitzero"`
	Blocks    int      `cbor:"14,keyasint,omitzero"`
	Reported  int      `cbor:"15,keyasint,omitzero"` // cases that have reports
	RowsBelow uint64   `cbor:"16,keyasint,omitzero"` // no link has this ID or a higher one
	Erasures  uint64   `cbor:"17,keyasint,omitzero"`
	Imported  Imported `cbor:"18,keyasint,omitzero"` // by all links together

	Retention Retention `cbor:"19,keyasint,omitzero"`
	Migration string    `cbor:"20,keyasint,omitzero"` // the key from which rows of level 1 are still to be migrated
	Digests   uint64    `cbor:"21,keyasint,omitzero"` // how many have been asked for
	// ErasedLinks counts the links that are erased from every row, and ErasedChange is the latest
	// change that erased one.
	ErasedLinks  uint64 `cbor:"22,keyasint,omitzero"`
	ErasedChange uint64 `cbor:"23,keyasint,omitzero"`
	// After a restore or recovery, these are its time and that of the data's latest audit entry.
	RestoredAt int64 `cbor:"24,keyasint,omitzero"`
	SavedAt    int64 `cbor:"25,keyasint,omitzero"`
	// DivergedAt is set once an edge has shown that this data was put back from a copy, to when
	// that was. The next epoch has it as PartedAt.
	DivergedAt int64 `cbor:"55,keyasint,omitzero"`
	PartedAt   int64 `cbor:"56,keyasint,omitzero"`
	Reclaimed  Reach `cbor:"57,keyasint,omitzero"` // the furthest edge that this epoch has taken links from

	ImageBytes int    `cbor:"125,keyasint,omitzero"`
	Probing    bool   `cbor:"126,keyasint,omitzero"` // the leader looks for dead destinations
	ProbeFrom  uint64 `cbor:"127,keyasint,omitzero"` // the next link
	ProbedAt   int64  `cbor:"128,keyasint,omitzero"` // when the latest pass ended

	LastConversion uint64 `cbor:"120,keyasint,omitzero"`

	LastWebhook  uint64 `cbor:"95,keyasint,omitzero"`
	LastShare    uint64 `cbor:"115,keyasint,omitzero"`
	ExpiriesFrom int64  `cbor:"96,keyasint,omitzero"` // those before this time have been noted

	LastWorkspace   uint32 `cbor:"70,keyasint,omitzero"`
	LinksElsewhere  uint64 `cbor:"71,keyasint,omitzero"` // than in the default workspace
	LastUser        uint64 `cbor:"72,keyasint,omitzero"`
	UserCount       int    `cbor:"73,keyasint,omitzero"`
	InvitationCount int    `cbor:"74,keyasint,omitzero"`
	GroupCount      int    `cbor:"75,keyasint,omitzero"`
	SuspendedUsers  int    `cbor:"76,keyasint,omitzero"`

	LastJob     uint64 `cbor:"105,keyasint,omitzero"`
	RunningJobs int    `cbor:"106,keyasint,omitzero"`

	// These are RowsBelow and LastEntry as they were when the second workspace was made.
	DividedBelow uint64 `cbor:"90,keyasint,omitzero"`
	DividedEntry uint64 `cbor:"91,keyasint,omitzero"`
	Moves        uint64 `cbor:"92,keyasint,omitzero"`
}

// Initialised reports whether the cluster has its identity yet.
func (h Head) Initialised() bool { return h.Origin != snapshot.Origin{} }

// Open opens or creates the store in dir, which lies in a node's data folder.
func Open(dir string, log *slog.Logger) (*Store, error) {
	return open(dir, vfs.Default, log, func(level int) error { return release.Mark(filepath.Dir(dir), level) })
}

func open(dir string, fs vfs.FS, log *slog.Logger, mark func(level int) error) (s *Store, err error) {
	s = &Store{dir: dir, mark: mark}
	options := pebble.Options{
		FS:           fs,
		CacheSize:    144 << 20, // the memtables are charged to it
		MemTableSize: 32 << 20,
		// Aliases and duplicates arrive in no order, so each compaction from level 0 rewrites all that the level
		// below has of them. That level is kept small, and those compactions few.
		LBaseMaxBytes: 32 << 20, L0CompactionThreshold: 8, L0StopWritesThreshold: 24,
	}
	options.TargetFileSizes[0] = 4 << 20 // it doubles with each level, and a checkpoint links every file
	database.AllowScrub(&options)
	options.Experimental.SpanPolicyFunc = tableApart
	options.Levels[0].BlockSize, options.Levels[0].IndexBlockSize = 16<<10, 16<<10 // the other levels inherit these
	options.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.ZstdCompression }
	s.db, err = database.Open(dir, options, log, func(db *pebble.DB) error {
		head, err := rows{from: db}.readHead()
		if err == nil {
			err = s.loadSegments(db, nil)
		}
		if err != nil {
			return err
		}
		s.head.Set(head)
		s.opened.Add(1)
		return mark(head.Level())
	})
	return s, err
}

// tableApart keeps each table in files of its own. Those whose keys only rise, such as
// the links and the feed, can then move down Pebble's levels without being rewritten. Only
// the tables that stay large, and that a write does not read, are worth the slower compression.
func tableApart(key []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	lasting := slices.Contains([]byte{tableDuplicate, tableEntry, tableEntryIn, tableRowIn, tableLocal}, key[0])
	return pebble.SpanPolicy{PreferFastCompression: !lasting}, []byte{key[0] + 1}, nil
}

// Head returns the state's head after the latest Apply.
func (s *Store) Head() Head { return s.head.Get() }

// Watch returns the head and a channel that is closed when there is a newer one.
func (s *Store) Watch() (Head, <-chan struct{}) { return s.head.Watch() }

// Applied returns the Raft index of the latest Apply.
func (s *Store) Applied() uint64 { return s.Head().Applied }

// Checkpoint makes a durable copy of the store in dir, mostly of hard links.
func (s *Store) Checkpoint(dir string) error {
	s.files.Lock()
	defer s.files.Unlock()
	return s.db.Use(func(db *pebble.DB) error {
		if err := db.Checkpoint(dir, pebble.WithFlushedWAL()); err != nil {
			return err
		}
		held := *s.segments.Load()
		for name := range held {
			if err := disk.Link(filepath.Join(s.dir, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		if len(held) == 0 {
			return nil
		}
		return disk.Sync(dir)
	})
}

// CheckFile is [database.DB.CheckFile] for segments too.
func (s *Store) CheckFile(path string) error {
	if err := s.db.CheckFile(path); err != nil || filepath.Ext(path) != ".seg" {
		return err
	}
	err := snapshot.CheckLinks(path)
	if errors.Is(err, snapshot.ErrDamaged) {
		err = &database.FileError{Name: filepath.Base(path), Reason: "it fails its checksum"}
	}
	return s.db.Note(err)
}

// Damage returns what has been found in one of the store's files, or nil.
func (s *Store) Damage() error { return s.db.Damage() }

// Restore replaces the store with a checkpoint. After a crash, Raft restores again
// unless it finds the new one.
func (s *Store) Restore(checkpoint string) error {
	if err := clone(checkpoint, s.db.Incoming()); err != nil {
		return err
	}
	return s.db.Replace()
}

// clone links a checkpoint's tables and segments, which never change, and copies the rest.
func clone(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, disk.DirMode); err != nil {
		return err
	}
	for _, entry := range entries {
		put := disk.Copy
		if ending := filepath.Ext(entry.Name()); ending == ".sst" || ending == ".seg" {
			put = disk.Link
		}
		if err := put(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return disk.Sync(to)
}

// Close closes the store once its readers have left.
func (s *Store) Close() error {
	err := s.db.Close()
	s.digests.busy.Lock() // a digest has given up by now
	defer s.digests.busy.Unlock()
	return err
}

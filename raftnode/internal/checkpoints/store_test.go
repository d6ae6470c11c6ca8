package checkpoints

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"atajo/internal/testkit/must"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, func(string) error { return nil })
	must.Do(t, err)
	return s
}

func begin(t *testing.T, s *Store, index uint64) *Sink {
	sink, err := s.Create(1, index, 1, raft.Configuration{}, 1, nil)
	must.Do(t, err)
	return sink.(*Sink)
}

// sample has sizes on both sides of a tar block.
func sample() map[string]string {
	return map[string]string{
		"empty": "", "short": "x", "block": strings.Repeat("b", 512), "longer": strings.Repeat("l", 100_001),
	}
}

func take(t *testing.T, s *Store, index uint64) string {
	dir := s.DraftPath()
	must.Do(t, os.Mkdir(dir, 0o700))
	for name, contents := range sample() {
		must.Do(t, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
	}
	sink := begin(t, s, index)
	must.Do(t, errors.Join(sink.Adopt(dir), sink.Close()))
	return sink.ID()
}

// archive reads a snapshot, which must have the size that it declares.
func archive(t *testing.T, s *Store, id string) []byte {
	t.Helper()
	meta, r, err := s.Open(id)
	must.Do(t, err)
	b, err := io.ReadAll(r)
	must.Do(t, errors.Join(err, r.Close()))
	if int64(len(b)) != meta.Size {
		t.Errorf("read %d bytes of a declared %d", len(b), meta.Size)
	}
	return b
}

// expectOnly checks that a snapshot is the latest, and all that the folder holds.
func expectOnly(t *testing.T, s *Store, id string) {
	t.Helper()
	entries, err := os.ReadDir(s.dir)
	must.Do(t, err)
	listed, err := s.List()
	must.Do(t, err)
	if len(entries) != 1 || entries[0].Name() != id || len(listed) != 1 || listed[0].ID != id {
		t.Errorf("the folder holds %v and the store lists %v, want only %s", entries, listed, id)
	}
}

func TestSnapshotStreamsToAnotherStore(t *testing.T) {
	leader, follower := open(t, t.TempDir()), open(t, t.TempDir())
	sent := archive(t, leader, take(t, leader, 5))
	sink := begin(t, follower, 5)
	_, err := io.Copy(sink, iotest.HalfReader(bytes.NewReader(sent)))
	must.Do(t, errors.Join(err, sink.Close()))

	follower = open(t, follower.dir)
	expectOnly(t, follower, sink.ID())
	if !bytes.Equal(archive(t, follower, sink.ID()), sent) {
		t.Error("the follower would pass on other bytes")
	}
	for name, want := range sample() {
		if got, err := os.ReadFile(filepath.Join(follower.dir, sink.ID(), stateFolder, name)); err != nil || string(got) != want {
			t.Errorf("%s has %d bytes, want %d: %v", name, len(got), len(want), err)
		}
	}
}

func TestAFileThatFailsItsCheckIsNotSent(t *testing.T) {
	errDamaged := errors.New("damaged")
	s, err := Open(t.TempDir(), func(path string) error { return map[string]error{"longer": errDamaged}[filepath.Base(path)] })
	must.Do(t, err)
	_, r, err := s.Open(take(t, s, 5))
	must.Do(t, err)
	sent, err := io.ReadAll(r)
	if must.Do(t, r.Close()); !errors.Is(err, errDamaged) || bytes.Contains(sent, []byte("longer")) {
		t.Errorf("%d bytes were sent, and then %v", len(sent), err)
	}
}

func TestBrokenTransferLeavesTheOldSnapshot(t *testing.T) {
	s := open(t, t.TempDir())
	old := take(t, s, 5)
	whole := archive(t, s, old)
	const betweenFiles = 1024
	for _, cut := range []int{0, 100, 600, betweenFiles, len(whole) / 2} {
		for _, end := range []func(*Sink) error{(*Sink).Cancel, (*Sink).Close} {
			sink := begin(t, s, 9)
			_, err := io.Copy(sink, bytes.NewReader(whole[:cut]))
			must.Do(t, err)
			_ = end(sink)
			expectOnly(t, s, old)
		}
	}
}

func TestSnapshotStaysWhileItIsRead(t *testing.T) {
	s := open(t, t.TempDir())
	meta, r, err := s.Open(take(t, s, 5))
	must.Do(t, err)
	newer := take(t, s, 9)
	_, err = io.CopyN(io.Discard, r, meta.Size/2)
	must.Do(t, errors.Join(err, r.Close(), r.Close()))
	expectOnly(t, s, newer)
}

func TestLateSnapshotDoesNotReplaceANewerOne(t *testing.T) {
	s := open(t, t.TempDir())
	newer := take(t, s, 10)
	take(t, s, 9)
	expectOnly(t, s, newer)
}

func TestOpenRemovesWhatACrashLeft(t *testing.T) {
	s := open(t, t.TempDir())
	_, _, err := s.Open(take(t, s, 9)) // a reader keeps it from being retired
	must.Do(t, err)
	latest := take(t, s, 10)
	begin(t, s, 11)
	must.Do(t, os.Mkdir(s.DraftPath(), 0o700))
	expectOnly(t, open(t, s.dir), latest)
}

func TestStrayFileIsNoSnapshot(t *testing.T) {
	dir := t.TempDir()
	must.Do(t, os.WriteFile(filepath.Join(dir, ".DS_Store"), nil, 0o600))
	latest := take(t, open(t, dir), 5)
	must.Do(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	expectOnly(t, open(t, dir), latest)
}

const goldenID = "00000000000000000042-3-GOLDENID"

func golden(t *testing.T) string {
	dir := t.TempDir()
	must.Do(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	return dir
}

func TestGoldenSnapshotOpens(t *testing.T) {
	s := open(t, golden(t))
	want := []*raft.SnapshotMeta{{
		Version: 1, ID: goldenID, Index: 42, Term: 3, ConfigurationIndex: 7, Size: 2048,
		Configuration: raft.Configuration{Servers: []raft.Server{
			{Suffrage: raft.Voter, ID: "one", Address: "10.0.0.1:7000"},
			{Suffrage: raft.Nonvoter, ID: "two", Address: "10.0.0.2:7000"},
		}},
	}}
	if got, err := s.List(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if !bytes.Contains(archive(t, s, goldenID), []byte("forty-two")) {
		t.Error("the archive lacks the checkpoint's file")
	}
}

func TestUnreadableSnapshotIsRefusedAndKept(t *testing.T) {
	for _, contents := range []string{`{"Format":2}`, `{"Format":1`} {
		dir := golden(t)
		path := filepath.Join(dir, goldenID, metaFile)
		must.Do(t, os.WriteFile(path, []byte(contents), 0o600))
		if _, err := Open(dir, nil); err == nil {
			t.Errorf("%s was accepted", contents)
		}
		_, err := os.Stat(path)
		must.Do(t, err)
	}
}

func TestSendingOutlastsATransferByItsLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		_, r, err := s.Open(take(t, s, 1))
		must.Do(t, err)
		expect := func(after time.Duration, want bool) {
			t.Helper()
			if <-time.After(after); s.Sending() != want {
				t.Errorf("sending is not %v", want)
			}
		}
		expect(0, false) // a node also opens its own, to restore it
		_, err = r.Read(make([]byte, 1))
		must.Do(t, err)
		expect(5*time.Minute, true)
		must.Do(t, r.Close())
		expect(4*time.Minute, true)
		expect(2*time.Minute, false)
	})
}

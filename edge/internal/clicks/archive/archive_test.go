package archive

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"atajo/edge/internal/clicks/event"
	"atajo/internal/clicks"
	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/sinktest"
)

const (
	hour       = "date=2026-12-25/hour=03/"
	sampleName = hour + "fedcba9876543210000000070000-3.parquet"
	// batchesName lacks the number of events.
	batchesName = hour + "0000000000000001000000000000-"
)

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func open(t *testing.T, cfg objects.Config) *Sink {
	t.Helper()
	sink, err := New(cfg, t.TempDir())
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, sink.Close()) })
	return sink
}

func files(t *testing.T, dir string) (names []string) {
	t.Helper()
	must.Do(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func holds(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := files(t, dir); !slices.Equal(got, want) {
		t.Fatalf("the folder holds %q, want %q", got, want)
	}
}

func read(t *testing.T, path string) (*parquet.File, []event.Record) {
	t.Helper()
	f, err := os.Open(path)
	must.Do(t, err)
	defer f.Close()
	info, err := f.Stat()
	must.Do(t, err)
	file, err := parquet.OpenFile(f, info.Size())
	must.Do(t, err)
	rows, err := parquet.Read[event.Record](f, info.Size())
	must.Do(t, err)
	return file, rows
}

// between calls f after each batch.
func between(batches iter.Seq[clicks.Events], f func()) iter.Seq[clicks.Events] {
	return func(yield func(clicks.Events) bool) {
		for batch := range batches {
			if !yield(batch) {
				return
			}
			f()
		}
	}
}

// The bytes are not compared, since zstd's output may change in any release.
func TestFilesAreThoseOfVersion1(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.Do(t, open(t, objects.Config{Location: dir}).Send(t.Context(), sinktest.Sample()))
	holds(t, dir, sampleName)
	got, gotRows := read(t, filepath.Join(dir, sampleName))
	want, wantRows := read(t, "testdata/v1.parquet")
	// A column may be added to a version.
	if !strings.HasPrefix(got.Schema().String(), strings.TrimSuffix(want.Schema().String(), "}")) || !slices.Equal(gotRows, wantRows) {
		t.Errorf("got %v\n%v\nwant %v\n%v", got.Schema(), gotRows, want.Schema(), wantRows)
	}
	if version, _ := got.Lookup("atajo-format"); version != "1" {
		t.Errorf("the version is %q", version)
	}
	for _, column := range got.Metadata().RowGroups[0].Columns {
		if column.MetaData.Codec != format.Zstd {
			t.Errorf("%v is in %v", column.MetaData.PathInSchema, column.MetaData.Codec)
		}
	}
}

func TestARetryNeverReplacesMoreEventsWithFewer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sink := open(t, objects.Config{Location: dir})
	for _, count := range []int{3, 3, 2} {
		must.Do(t, sink.Send(t.Context(), sinktest.Batches(count, 10)))
	}
	holds(t, dir, batchesName+"20.parquet", batchesName+"30.parquet")
}

func TestNoEventsMakeNoFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sink := open(t, objects.Config{Location: dir})
	must.Do(t, sink.Send(t.Context(), sinktest.Batches(0, 0)))
	must.Do(t, sink.Send(t.Context(), sinktest.Batches(2, 0)))
	holds(t, dir)
}

func TestALargeFileGoesToDiskAsItIsReadButUnderNoName(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var drafted int64
	batches := sinktest.Batches(70, 1000)
	must.Do(t, open(t, objects.Config{Location: dir}).Send(t.Context(), between(batches, func() {
		names := files(t, dir)
		if len(names) != 1 || names[0][0] != '.' || filepath.Ext(names[0]) == ".parquet" {
			t.Fatalf("a reader could see %q", names)
		}
		info, err := os.Stat(filepath.Join(dir, names[0]))
		must.Do(t, err)
		drafted = info.Size()
	})))
	file, rows := read(t, filepath.Join(dir, batchesName+"70000.parquet"))
	if drafted == 0 || len(file.RowGroups()) != 2 {
		t.Errorf("%d bytes were drafted before the end, and there are %d row groups", drafted, len(file.RowGroups()))
	}
	if !slices.EqualFunc(rows, sinktest.IDs(batches), func(r event.Record, id string) bool { return r.ID == id && r.Code == "code" }) {
		t.Error("the rows are not the events")
	}
}

func TestASendThatIsCutShortLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	is(t, open(t, objects.Config{Location: dir}).Send(ctx, between(sinktest.Batches(3, 10), cancel)), context.Canceled)
	holds(t, dir)
}

func TestOnlyAbandonedDraftsAreRemoved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.Do(t, errors.Join(os.WriteFile(filepath.Join(dir, ".atajo-draft-of-a-crash"), nil, 0o600), os.WriteFile(filepath.Join(dir, ".keep"), nil, 0o600)))
	one, other := open(t, objects.Config{Location: dir}), open(t, objects.Config{Location: dir})
	must.Do(t, one.Send(t.Context(), between(sinktest.Batches(1, 10), func() { must.Do(t, other.Send(t.Context(), sinktest.Sample())) })))
	holds(t, dir, ".keep", batchesName+"10.parquet", sampleName)
}

func TestANewArchiveIsClosedToOtherUsersAndTheRestLeftToTheUmask(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.Do(t, open(t, objects.Config{Location: filepath.Join(dir, "new")}).Send(t.Context(), sinktest.Sample()))
	must.Do(t, errors.Join(os.WriteFile(filepath.Join(dir, "file"), nil, 0o666), os.Mkdir(filepath.Join(dir, "folder"), 0o777), os.Mkdir(filepath.Join(dir, "closed"), 0o770)))
	for name, like := range map[string]string{"new": "closed", "new/" + hour: "folder", "new/" + sampleName: "file"} {
		got, err1 := os.Stat(filepath.Join(dir, name))
		want, err2 := os.Stat(filepath.Join(dir, like))
		must.Do(t, errors.Join(err1, err2))
		if got.Mode() != want.Mode() {
			t.Errorf("%s is %v, want %v", name, got.Mode(), want.Mode())
		}
	}
}

func TestAFolderThatCannotBeWrittenAndThenCan(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	obstacle := filepath.Join(dir, "date=2026-12-25")
	must.Do(t, os.WriteFile(obstacle, nil, 0o600))
	sink := open(t, objects.Config{Location: dir})
	if sink.Send(t.Context(), sinktest.Sample()) == nil {
		t.Fatal("no error")
	}
	must.Do(t, os.Remove(obstacle))
	must.Do(t, sink.Send(t.Context(), sinktest.Sample()))
	holds(t, dir, sampleName)
}

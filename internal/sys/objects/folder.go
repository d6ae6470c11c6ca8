package objects

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"atajo/internal/sys/disk"
)

// folder is a Store on a file system.
type folder struct{ *mount }

func (f folder) path(name string) string { return filepath.Join(f.root, name) }

func (f folder) Put(ctx context.Context, name string, content Content) error {
	return f.Stream(ctx, "", func(w io.Writer) (string, error) {
		_, err := io.Copy(w, io.NewSectionReader(content, 0, content.Size()))
		return name, err
	})
}

// Stream has no use for scratch: a draft must be on the folder's own file system to be renamed.
func (f folder) Stream(ctx context.Context, _ string, write func(io.Writer) (string, error)) error {
	return f.withDraft(ctx, write, func(draft *os.File, name string) error {
		if err := f.change(ctx, draft.Sync); err != nil { // apart, so that one which is given up renames nothing later
			return err
		}
		return f.change(ctx, func() error { return f.keep(draft.Name(), name) })
	})
}

func (f folder) keep(draft, name string) error {
	if err := os.MkdirAll(f.path(path.Dir(name)), dirMode); err != nil {
		return err
	}
	err := disk.Rename(draft, f.path(name))
	for dir := path.Dir(name); dir != "." && err == nil; dir = path.Dir(dir) { // it may be new
		err = disk.Sync(f.path(path.Dir(dir)))
	}
	return err
}

func (f folder) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := look(ctx, f.mount, func() (*os.File, error) { return os.Open(f.path(name)) })
	if err != nil {
		return nil, err
	}
	return &mountedFile{ctx: ctx, mount: f.mount, file: file}, nil
}

func (f folder) GetRange(ctx context.Context, name string, p []byte, offset int64) error {
	got, err := look(ctx, f.mount, func() ([]byte, error) { return readAt(f.path(name), len(p), offset) })
	copy(p, got)
	return err
}

func (f folder) List(ctx context.Context, prefix, after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		f.walk(ctx, prefix[:strings.LastIndexByte(prefix, '/')+1], prefix, after, yield)
	}
}

// walk lists under dir, which is empty or ends with a slash, and reports whether to go on.
func (f folder) walk(ctx context.Context, dir, prefix, after string, yield func(string, error) bool) bool {
	entries, err := look(ctx, f.mount, func() ([]os.DirEntry, error) { return os.ReadDir(f.path(dir)) })
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = ctx.Err()
	}
	if err != nil {
		yield("", err)
		return false
	}
	var names []string
	for _, entry := range entries {
		name := dir + entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if entry.Name()[0] != '.' && strings.HasPrefix(name, prefix) && (name > after || entry.IsDir() && strings.HasPrefix(after, name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names) // with their slashes, as a bucket does
	for _, name := range names {
		if inner := strings.HasSuffix(name, "/"); inner && !f.walk(ctx, name, prefix, after, yield) || !inner && !yield(name, nil) {
			return false
		}
	}
	return true
}

func (f folder) Delete(ctx context.Context, name string) error {
	return f.change(ctx, func() error {
		if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := path.Dir(name); dir != "." && os.Remove(f.path(dir)) == nil; { // only an empty one goes
			dir = path.Dir(dir)
		}
		return nil
	})
}

func (folder) Close() {}

// withDraft has write fill a file in the folder, and hands that to keep unless it gets no name.
func (f folder) withDraft(ctx context.Context, write func(io.Writer) (string, error), keep func(*os.File, string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	draft, err := await(ctx, f.mount, grace, func() (*os.File, error) { return newDraft(f.root) })
	if err != nil {
		return err
	}
	defer func() {
		_ = f.release(ctx, func() error { disk.Draft{File: draft}.Discard(); return nil }) // or else the next draft does
	}()
	name, err := write(&mountedFile{ctx: ctx, mount: f.mount, file: draft})
	if err != nil || name == "" {
		return err
	}
	return keep(draft, name)
}

// Objects may be for other programs, so their folder decides who may read them, and what is inside
// is left to the umask. A folder that has to be made is closed to all but the group.
const (
	rootMode = 0o770
	fileMode = 0o666
	dirMode  = 0o777
)

// Query engines pass over names that begin with a dot.
const draftPrefix = ".atajo-draft-"

// newDraft starts a file in dir, and removes those that crashes have left there.
// Processes may share a folder, so a draft is locked for as long as its writer lives.
func newDraft(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, rootMode); err != nil {
		return nil, err
	}
	removeAbandoned(dir)
	draft, err := os.OpenFile(filepath.Join(dir, draftPrefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, fileMode)
	if err == nil {
		_ = disk.TryLock(draft) // at worst another process removes it, and this put fails
	}
	return draft, err
}

// removeAbandoned does what it can: litter is no reason to hold an object back.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), draftPrefix) {
			continue
		}
		draft, err := os.OpenFile(filepath.Join(dir, entry.Name()), os.O_RDWR, 0) // NFS locks only for writers
		if err != nil {
			continue
		}
		if !errors.Is(disk.TryLock(draft), disk.ErrLocked) {
			_ = os.Remove(draft.Name())
		}
		_ = draft.Close()
	}
}

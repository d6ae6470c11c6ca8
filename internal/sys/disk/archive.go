package disk

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// PackedSize returns exactly how many bytes Pack writes for dir.
func PackedSize(dir string) (int64, error) {
	const block = 512
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	size := int64(2 * block)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return 0, err
		}
		size += block + (info.Size()+block-1)/block*block
	}
	return size, nil
}

// Pack writes the files of a folder with no subfolders as a tar archive, up to the first that fails a check.
func Pack(w io.Writer, dir string, check func(path string) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if err := check(path); err != nil {
			return err
		}
		if err := packFile(archive, path); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packFile(archive *tar.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// The GNU format fits any size in one header block, which PackedSize relies on.
	header := tar.Header{Name: info.Name(), Size: info.Size(), Mode: FileMode, Format: tar.FormatGNU}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}

// Unpack makes a new, durable folder of what Pack wrote.
func Unpack(r io.Reader, dir string) error {
	if err := os.Mkdir(dir, DirMode); err != nil {
		return err
	}
	archive := tar.NewReader(unending{r})
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return Sync(dir)
		}
		if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg || header.Name != filepath.Base(header.Name) {
			return fmt.Errorf("the archive holds %q, which is not a plain file", header.Name)
		}
		if err := create(filepath.Join(dir, header.Name), archive); err != nil {
			return err
		}
	}
}

// unending reports the end of its input as an error. A whole archive ends itself
// before that, and tar would take one that is cut between two files for whole.
type unending struct{ r io.Reader }

func (u unending) Read(b []byte) (int, error) {
	n, err := u.r.Read(b)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Copy makes a new, durable file with the contents of another.
func Copy(from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return create(to, f)
}

func create(path string, contents io.Reader) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, FileMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, contents)
	return errors.Join(err, f.Sync(), f.Close())
}

// Link gives a file that never changes a further name, or copies it where that cannot be done.
func Link(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return Copy(from, to)
}

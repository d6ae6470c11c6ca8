// Package objects keeps named objects in a folder or an S3 bucket.
//
// A name is a path with slashes, none of whose parts begins with a dot. An object is
// durable once it has been put, and a reader sees all of it or nothing.
package objects

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"time"
)

var (
	// ErrSilent reports a request that has made no progress for [Config.Patience].
	ErrSilent = errors.New("the server has stopped answering")
	// ErrShort reports an object that ends before a range does.
	ErrShort = errors.New("the object is too short")
)

// Config says where objects are.
type Config struct {
	Location string // a folder, or s3://BUCKET/PREFIX

	// These are for S3. Endpoint is the server's URL. Without a Region, it is that
	// of the endpoint's name, or else the server is asked.
	Endpoint, Region     string
	AccessKey, SecretKey string

	// Patience is how long a request may make no progress; a minute if zero. A slow one may take any time.
	Patience time.Duration
}

// Content is what an object is made from, such as a [bytes.Reader] or an [io.SectionReader].
type Content interface {
	io.ReaderAt
	Size() int64
}

// Store is safe for concurrent use. It tries each request once, and returns soon after its context ends, also from
// a mount that hangs. Reading an object that is not there gives [io/fs.ErrNotExist].
type Store interface {
	// Put stores an object of up to 5 GiB, in place of any with its name.
	Put(ctx context.Context, name string, content Content) error
	// Stream is Put for an object whose name is known only once it is written. With the name ""
	// nothing is stored. An object for a bucket is drafted in the folder scratch.
	Stream(ctx context.Context, scratch string, write func(io.Writer) (name string, err error)) error
	// Get opens an object.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// GetRange fills p from an offset of an object. It gives [ErrShort] if the object ends first.
	GetRange(ctx context.Context, name string, p []byte, offset int64) error
	// List yields, in the order of their bytes, the names that begin with prefix and sort after after.
	List(ctx context.Context, prefix, after string) iter.Seq2[string, error]
	// Delete removes an object, if it is there.
	Delete(ctx context.Context, name string) error
	// Close ends any idle connections.
	Close()
}

// Open checks the settings. It touches neither the folder nor the server.
func Open(cfg Config) (Store, error) {
	cfg.Patience = cmp.Or(cfg.Patience, time.Minute)
	if path, ok := strings.CutPrefix(cfg.Location, "s3://"); ok {
		return newBucket(path, cfg)
	}
	if cfg.Location == "" || strings.Contains(cfg.Location, ":/") || strings.HasPrefix(strings.ToLower(cfg.Location), "s3:") {
		return nil, errors.New("the place is a folder, or s3://BUCKET/PREFIX")
	}
	if strings.HasPrefix(cfg.Location, "~") {
		return nil, errors.New("the place begins with ~, which only a shell understands; give the whole path")
	}
	return folder{&mount{root: cfg.Location, patience: cfg.Patience}}, nil
}

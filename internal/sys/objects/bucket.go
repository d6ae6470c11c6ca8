package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// bucket is a Store on an S3 server.
type bucket struct {
	name, prefix string
	client       *minio.Client
	transport    *http.Transport
	patience     time.Duration
	onePiece     int64 // the most bytes that S3 takes in one request
}

// newBucket takes BUCKET/PREFIX.
func newBucket(location string, cfg Config) (Store, error) {
	name, prefix, _ := strings.Cut(location, "/")
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return nil, fmt.Errorf("the bucket: %w", err)
	}
	// The message leaves the endpoint out, since it may be refused for holding a password.
	endpoint, err := url.Parse(cfg.Endpoint)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" ||
		endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" || endpoint.RawQuery != "" {
		return nil, errors.New("the endpoint is a scheme and a host, such as https://s3.eu-west-1.amazonaws.com")
	}
	if cfg.AccessKey == "" || cfg.SecretKey == "" {
		return nil, errors.New("S3 needs an access key and a secret key")
	}
	b := &bucket{name: name, prefix: strings.TrimPrefix(path.Clean("/"+prefix)+"/", "/"), patience: cfg.Patience, onePiece: 5 << 30}
	b.prefix = strings.TrimPrefix(b.prefix, "/") // for none
	secure := endpoint.Scheme == "https"
	if b.transport, err = minio.DefaultTransport(secure); err != nil {
		return nil, err
	}
	b.transport.MaxIdleConnsPerHost = 64
	b.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds:      credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, ""),
		Secure:     secure,
		Transport:  b.transport,
		Region:     cfg.Region,
		MaxRetries: 1, // that is one attempt; the caller makes the others, and logs the cause
	})
	if err != nil {
		return nil, fmt.Errorf("the endpoint: %w", err)
	}
	// The library would turn any of Amazon's names into the dual-stack one, which leads past a private endpoint.
	b.client.SetS3EnableDualstack(strings.Contains(endpoint.Host, ".dualstack."))
	return b, nil
}

// request is one exchange with the server, which ends if it makes no progress.
type request struct {
	context.Context
	bucket  *bucket
	cancel  context.CancelCauseFunc
	silence *time.Timer
}

func (b *bucket) begin(ctx context.Context) request {
	ctx, cancel := context.WithCancelCause(ctx)
	return request{ctx, b, cancel, time.AfterFunc(b.patience, func() { cancel(ErrSilent) })}
}

func (r request) progress() { r.silence.Reset(r.bucket.patience) }

func (r request) end() {
	r.silence.Stop()
	r.cancel(nil)
}

func (r request) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	switch minio.ToErrorResponse(err).Code {
	case minio.NoSuchKey:
		err = fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	case minio.InvalidRange:
		err = fmt.Errorf("%s: %w", name, ErrShort)
	}
	return fmt.Errorf("bucket %s: %w", r.bucket.name, cmp.Or(context.Cause(r), err))
}

// Denied reports whether a store has refused a request for want of rights, so that to repeat it is no use.
func Denied(err error) bool {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer.StatusCode == http.StatusForbidden || errors.Is(err, fs.ErrPermission)
}

func (b *bucket) Put(ctx context.Context, name string, content Content) error {
	r := b.begin(ctx)
	defer r.end()
	options := minio.PutObjectOptions{
		SendContentMd5:   true,
		DisableMultipart: content.Size() <= b.onePiece, // the parts of an upload that was cut short would stay, and be paid for
		Progress:         progress(r.progress),
	}
	if path.Ext(name) == ".parquet" {
		options.ContentType = "application/vnd.apache.parquet"
	}
	_, err := b.client.PutObject(r, b.name, b.prefix+name, io.NewSectionReader(content, 0, content.Size()), content.Size(), options)
	return r.explain(name, err)
}

func (b *bucket) Stream(ctx context.Context, scratch string, write func(io.Writer) (string, error)) error {
	return folder{&mount{root: scratch, patience: b.patience}}.withDraft(ctx, write, func(draft *os.File, name string) error {
		size, err := draft.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		return b.Put(ctx, name, io.NewSectionReader(draft, 0, size))
	})
}

func (b *bucket) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	body, _, err := b.get(ctx, name, minio.GetObjectOptions{})
	return body, err
}

func (b *bucket) get(ctx context.Context, name string, options minio.GetObjectOptions) (io.ReadCloser, http.Header, error) {
	r := b.begin(ctx)
	body, _, header, err := minio.Core{Client: b.client}.GetObject(r, b.name, b.prefix+name, options)
	if err != nil {
		defer r.end()
		return nil, nil, r.explain(name, err)
	}
	r.silence.Stop()
	return download{r, name, body}, header, nil
}

// download counts only the time for which its reader waits.
type download struct {
	request request
	name    string
	body    io.ReadCloser
}

func (d download) Read(p []byte) (int, error) {
	d.request.progress()
	defer d.request.silence.Stop()
	n, err := d.body.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, d.request.explain(d.name, err)
}

func (d download) Close() error {
	defer d.request.end()
	return d.body.Close()
}

func (b *bucket) GetRange(ctx context.Context, name string, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(p))-1); err != nil {
		return err
	}
	body, header, err := b.get(ctx, name, options)
	if err != nil {
		return err
	}
	defer body.Close()
	if offset > 0 && !strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)) {
		return fmt.Errorf("bucket %s: the server does not send the range that it is asked for", b.name)
	}
	if size, err := strconv.Atoi(header.Get("Content-Length")); err == nil && size < len(p) {
		return fmt.Errorf("bucket %s: %s: %w", b.name, name, ErrShort)
	}
	_, err = io.ReadFull(body, p)
	return err
}

func (b *bucket) List(ctx context.Context, prefix, after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		r := b.begin(ctx)
		defer r.end()
		options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}
		if after != "" {
			options.StartAfter = b.prefix + after
		}
		for object := range b.client.ListObjectsIter(r, b.name, options) {
			if object.Err != nil {
				yield("", r.explain(prefix, object.Err))
				return
			}
			// Some servers list folders too.
			if r.silence.Stop(); !strings.HasSuffix(object.Key, "/") && !yield(strings.TrimPrefix(object.Key, b.prefix), nil) {
				return
			}
			r.progress()
		}
		if r.Err() != nil { // the library ends such a list as if it were whole
			yield("", r.explain(prefix, r.Err()))
		}
	}
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	r := b.begin(ctx)
	defer r.end()
	return r.explain(name, b.client.RemoveObject(r, b.name, b.prefix+name, minio.RemoveObjectOptions{}))
}

func (b *bucket) Close() { b.transport.CloseIdleConnections() }

// progress is how the library tells of bytes sent: it reads as many from here.
type progress func()

func (p progress) Read(b []byte) (int, error) {
	p()
	return len(b), nil
}

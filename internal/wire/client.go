package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"time"

	"atajo/internal/trust"
	"atajo/snapshot"
)

// silenceTimeout is how long a core node may send nothing before it is given up.
// An idle feed has a heartbeat every second.
const silenceTimeout = 3 * time.Second

var errSilent = fmt.Errorf("the core sent nothing for %v", silenceTimeout)

// Dialer connects to one core node.
type Dialer func(context.Context) (net.Conn, error)

// Client talks to one core node. It is safe for concurrent use.
type Client struct {
	transport *http.Transport

	mu       sync.Mutex
	manifest snapshot.Manifest
	etag     string
}

// NewClient returns a client that connects with dial.
func NewClient(dial Dialer) *Client {
	return &Client{transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64, // reads of cold links come many at a time
		IdleConnTimeout:     30 * time.Second,
	}}
}

// Close ends the client's idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Manifest returns the node's current manifest.
func (c *Client) Manifest(ctx context.Context) (snapshot.Manifest, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	response, err := c.do(ctx, http.MethodGet, PathManifest, http.Header{"If-None-Match": {c.etag}}, nil)
	if err != nil {
		return snapshot.Manifest{}, err
	}
	if response.StatusCode == http.StatusNotModified {
		return c.manifest, response.Body.Close()
	}
	body, err := decompress(response.Body)
	if err != nil {
		return snapshot.Manifest{}, err
	}
	manifest, err := ReadManifest(body)
	if err == nil {
		c.manifest, c.etag = manifest, response.Header.Get("ETag")
	}
	return manifest, err
}

// File returns a file of the manifest from an offset on.
func (c *Client) File(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	return c.stream(ctx, http.MethodGet, fmt.Sprintf("%s%s?offset=%d", PathFiles, url.PathEscape(name), offset), nil)
}

// Feed returns the feed after a point, for a [snapshot.FeedReader].
func (c *Client) Feed(ctx context.Context, after Point) (io.ReadCloser, error) {
	return c.stream(ctx, http.MethodPost, PathFeed, after)
}

// Latest returns a point that includes every write acknowledged before the call.
func (c *Client) Latest(ctx context.Context) (Point, error) {
	return ask[Point](ctx, c, http.MethodGet, PathLatest, nil)
}

// Tip returns the end of the node's feed: Latest if it can, and else what it has.
func (c *Client) Tip(ctx context.Context) (Point, error) {
	return ask[Point](ctx, c, http.MethodGet, PathTip, nil)
}

// Report tells the node how an edge is doing.
func (c *Client) Report(ctx context.Context, report Report) (Reply, error) {
	return ask[Reply](ctx, c, http.MethodPost, PathReport, report)
}

// Peers returns where the other edges of an instance's region answer plain HTTP.
func (c *Client) Peers(ctx context.Context, instance string) ([]netip.AddrPort, error) {
	return ask[[]netip.AddrPort](ctx, c, http.MethodGet, PathPeers+"?instance="+url.QueryEscape(instance), nil)
}

// Relay returns the node's vitals, and the edges that report to it.
func (c *Client) Relay(ctx context.Context) (Relay, error) {
	return ask[Relay](ctx, c, http.MethodGet, PathRelay, nil)
}

// Checkin tells the node of a responder, and returns its news.
func (c *Client) Checkin(ctx context.Context, checkin Checkin) (Directory, error) {
	return ask[Directory](ctx, c, http.MethodPost, PathCheckin, checkin)
}

// Secrets returns the certificates, or nil if the node has no newer version.
func (c *Client) Secrets(ctx context.Context, have SettingsVersion) (*Secrets, error) {
	return ask[*Secrets](ctx, c, http.MethodPost, PathSecrets, have)
}

// KeyAuthorisation returns the answer to an HTTP-01 challenge, or "".
func (c *Client) KeyAuthorisation(ctx context.Context, token string) (string, error) {
	return ask[string](ctx, c, http.MethodGet, PathChallenges+url.PathEscape(token), nil)
}

// Image returns the bytes of a stored image, or none.
func (c *Client) Image(ctx context.Context, id string) ([]byte, error) {
	return ask[[]byte](ctx, c, http.MethodGet, PathImages+url.PathEscape(id), nil)
}

// ReportAbuse puts a visitor's complaint in the review queue, or fails with [ErrFull].
func (c *Client) ReportAbuse(ctx context.Context, complaint AbuseReport) error {
	return c.call(ctx, http.MethodPost, PathAbuseReports, complaint, &struct{}{})
}

func ask[T any](ctx context.Context, c *Client, method, path string, message any) (reply T, err error) {
	err = c.call(ctx, method, path, message, &reply)
	return reply, err
}

func (c *Client) call(ctx context.Context, method, path string, message, reply any) error {
	response, err := c.do(ctx, method, path, nil, message)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(io.LimitReader(response.Body, maxMessage)).Decode(reply)
}

func (c *Client) stream(ctx context.Context, method, path string, message any) (io.ReadCloser, error) {
	response, err := c.do(ctx, method, path, nil, message)
	if err != nil {
		return nil, err
	}
	return decompress(response.Body)
}

func (c *Client) do(ctx context.Context, method, path string, header http.Header, message any) (*http.Response, error) {
	var body []byte
	if message != nil {
		var err error
		if body, err = json.Marshal(message); err != nil {
			return nil, err
		}
	}
	return c.send(ctx, method, path, header, body, silenceTimeout)
}

// send waits for the start of the answer for as long as patience says.
func (c *Client) send(ctx context.Context, method, path string, header http.Header, body []byte, patience time.Duration) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	watched := &watchedBody{cancel: cancel, timer: time.AfterFunc(patience, func() { cancel(errSilent) })}
	defer watched.timer.Stop()
	request, err := http.NewRequestWithContext(ctx, method, "http://core"+path, bytes.NewReader(body))
	if err != nil {
		cancel(err)
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		cancel(err)
		return nil, err
	}
	watched.body, response.Body = response.Body, watched
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer response.Body.Close()
	refusal := &failure{Code: ErrUnavailable, Message: response.Status}
	_ = ReadJSON(response.Body, refusal) // without a readable body, the status must do
	return nil, refusal
}

// watchedBody fails a read that waits longer than silenceTimeout.
type watchedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (w *watchedBody) Read(b []byte) (int, error) {
	w.timer.Reset(silenceTimeout)
	defer w.timer.Stop()
	return w.body.Read(b)
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}

// Connect returns a client for the core in this process, if local is set, or else
// one for each address.
func Connect(local Dialer, addresses []string, token string) ([]*Client, error) {
	if local != nil {
		return []*Client{NewClient(local)}, nil
	}
	if len(addresses) == 0 {
		return nil, errors.New("there is no core node to follow")
	}
	identity, err := trust.ParseToken(token)
	if err != nil {
		return nil, err
	}
	var clients []*Client
	for _, address := range addresses {
		clients = append(clients, NewClient(func(ctx context.Context) (net.Conn, error) { return identity.Dial(ctx, address) }))
	}
	return clients, nil
}

// Instance tells a server from others that share its token.
func Instance(listener net.Listener) string {
	host, _ := os.Hostname() // the listener alone will do
	return host + " " + listener.Addr().String()
}

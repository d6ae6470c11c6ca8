package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"golang.org/x/sync/errgroup"

	"atajo/internal/testkit/rig"
)

const browserConnections = 16

// browser is a crowd in which each visitor connects as today's browsers do, offers HTTP/2 and
// HTTP/1.1 or else HTTP/3, sends one request and hangs up. It checks every handshake and every answer.
type browser struct {
	*crowd
	address  string
	protocol string // that the server is to pick
	sessions *sessions
	config   *tls.Config
}

// sessions makes a client ask for a ticket, as a browser does whether or not it will come back.
type sessions struct {
	keep   bool
	latest atomic.Pointer[tls.ClientSessionState]
}

func (s *sessions) Get(string) (*tls.ClientSessionState, bool) {
	session := s.latest.Load()
	return session, session != nil
}

func (s *sessions) Put(_ string, session *tls.ClientSessionState) {
	if s.keep {
		s.latest.Store(session)
	}
}

func newBrowser(c *crowd, id identity, address, protocol string, resume bool) *browser {
	config, sessions := id.client.Clone(), &sessions{keep: resume}
	config.CurvePreferences, config.ClientSessionCache = []tls.CurveID{tls.X25519MLKEM768, tls.X25519}, sessions
	if config.NextProtos = []string{"h2", "http/1.1"}; protocol == http3.NextProtoH3 {
		config.NextProtos = []string{protocol}
	}
	return &browser{c, address, protocol, sessions, config}
}

func (b *browser) run(length time.Duration) (int, error) {
	var clicks atomic.Int64
	var visitors errgroup.Group
	end := time.Now().Add(length)
	for range browserConnections {
		visitors.Go(func() error {
			for ; time.Now().Before(end); clicks.Add(1) {
				if err := b.click(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := visitors.Wait()
	return int(clicks.Load()), err
}

func (b *browser) click() error {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	text, location := b.appendVisit(nil, false)
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(text)))
	if err != nil {
		return err
	}
	request.URL.Scheme, request.URL.Host = "https", request.Host

	// With resumption only the first visitors have no ticket, in the round that warms up.
	_, ticket := b.sessions.Get("")
	connect := b.overTCP
	if b.protocol == http3.NextProtoH3 {
		connect, request.Method = b.overQUIC, http3.MethodGet0RTT
		request.Header.Del("Connection")
	}
	conn, hangUp, err := connect(ctx)
	if err != nil {
		return err
	}
	response, err := conn.RoundTrip(request.WithContext(ctx))
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
		err = errors.Join(err, response.Body.Close(), rig.Reply{Status: response.StatusCode, Header: response.Header}.RedirectsTo(location))
	}
	state, hangUpErr := hangUp()
	if err = errors.Join(err, hangUpErr); err != nil {
		return fmt.Errorf("%s over %s: %w", b.address, b.protocol, err)
	}
	if state.CurveID != tls.X25519MLKEM768 || state.NegotiatedProtocol != b.protocol || ticket && !state.DidResume {
		return fmt.Errorf("%s chose %v and %q; with a ticket: %t, resumed: %t", b.address, state.CurveID, state.NegotiatedProtocol, ticket, state.DidResume)
	}
	if _, ticket = b.sessions.Get(""); b.sessions.keep && !ticket {
		return fmt.Errorf("%s has sent no session ticket", b.address)
	}
	return nil
}

// hangUp ends a connection, and returns what its handshake agreed.
type hangUp func() (tls.ConnectionState, error)

func (b *browser) overTCP(ctx context.Context) (http.RoundTripper, hangUp, error) {
	var secure *tls.Conn
	transport := &http.Transport{ForceAttemptHTTP2: true, DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		secure = tls.Client(plain, b.config)
		return secure, secure.HandshakeContext(ctx)
	}}
	conn, err := transport.NewClientConn(ctx, "https", b.address)
	return conn, func() (tls.ConnectionState, error) {
		_ = conn.Close() // the server may have been first
		return secure.ConnectionState(), nil
	}, err
}

func (b *browser) overQUIC(ctx context.Context) (http.RoundTripper, hangUp, error) {
	_, ticket := b.sessions.Get("")
	config, got := b.config.Clone(), ticketWatch{b.sessions, make(chan struct{}, 1)}
	config.ClientSessionCache = got
	conn, err := quic.DialAddrEarly(ctx, b.address, config, &quic.Config{DisablePathMTUDiscovery: true})
	if err != nil {
		return nil, nil, err
	}
	return new(http3.Transport).NewClientConn(conn), func() (tls.ConnectionState, error) {
		// A browser stays for the end of the handshake, which the next ticket follows.
		var err error
		select {
		case <-got.arrived:
		case <-ctx.Done():
			err = errors.New("no session ticket has come")
		}
		state := conn.ConnectionState()
		if ticket && !state.Used0RTT {
			err = errors.Join(err, errors.New("0-RTT was refused"))
		}
		return state.TLS, errors.Join(err, conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), ""))
	}, nil
}

// ticketWatch tells when one connection's ticket has arrived.
type ticketWatch struct {
	*sessions
	arrived chan struct{}
}

func (w ticketWatch) Put(key string, session *tls.ClientSessionState) {
	if session == nil {
		return
	}
	w.sessions.Put(key, session)
	select {
	case w.arrived <- struct{}{}:
	default:
	}
}

package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"reflect"
	"slices"

	"golang.org/x/crypto/cryptobyte"
)

const witnessSlug = "witness"

// manner is how a client makes a visit over TCP.
type manner struct {
	Protocols []string // on offer
	KeyShares []tls.CurveID
	Exchange  tls.CurveID // that was agreed
	Headers   []string    // their names
}

// witness is a listener and a link, which together note the manner of each visit.
type witness struct {
	net.Listener
	latest chan manner
}

func newWitness(l net.Listener) *witness { return &witness{l, make(chan manner, 1)} }

// recorded keeps what a client sent first, which begins with its ClientHello.
type recorded struct {
	net.Conn
	start []byte
}

func (r *recorded) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	if len(r.start) < 16<<10 {
		r.start = append(r.start, p[:n]...)
	}
	return n, err
}

func (w *witness) Accept() (net.Conn, error) {
	conn, err := w.Listener.Accept()
	return &recorded{Conn: conn}, err
}

func (w *witness) remember(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, w, conn.(*tls.Conn).NetConn())
}

func (w *witness) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	// The generator sends a referrer only at times, and its visitor's address in a header.
	header := r.Header.Clone()
	header.Del("Referer")
	header.Del("X-Forwarded-For")
	m := manner{Exchange: r.TLS.CurveID, Headers: slices.Sorted(maps.Keys(header))}
	m.Protocols, m.KeyShares = offers(r.Context().Value(w).(*recorded).start)
	select {
	case w.latest <- m:
	default:
	}
	http.Redirect(reply, r, homeURL, http.StatusFound)
}

// offers reads from a ClientHello, which crypto/tls has accepted, the ALPN list and the groups
// of the key shares, less the made-up ones of RFC 8701.
func offers(hello cryptobyte.String) (protocols []string, shares []tls.CurveID) {
	const alpn, keyShare = 16, 51
	var extensions, list, item cryptobyte.String
	// Before the extensions are two headers, the version, the random bytes, the session ID, the ciphers and the compressions.
	if !hello.Skip(5+4+2+32) || !hello.ReadUint8LengthPrefixed(&item) || !hello.ReadUint16LengthPrefixed(&item) ||
		!hello.ReadUint8LengthPrefixed(&item) || !hello.ReadUint16LengthPrefixed(&extensions) {
		return nil, nil
	}
	for kind, group := uint16(0), uint16(0); extensions.ReadUint16(&kind) && extensions.ReadUint16LengthPrefixed(&item); {
		if !item.ReadUint16LengthPrefixed(&list) {
			continue
		}
		for kind == alpn && list.ReadUint8LengthPrefixed(&item) {
			protocols = append(protocols, string(item))
		}
		for kind == keyShare && list.ReadUint16(&group) && list.ReadUint16LengthPrefixed(&item) {
			if group&0x0f0f != 0x0a0a {
				shares = append(shares, tls.CurveID(group))
			}
		}
	}
	return protocols, shares
}

// checkGenerator fails unless the generator of the measure "browser" visits as Chromium has just done.
func (w *witness) checkGenerator(id identity) error {
	one := &crowd{catalog: linkHome(witnessSlug), pick: uniform, agents: []string{"Mozilla/5.0"}, referrers: []string{""}}
	chromium := <-w.latest
	if err := newBrowser(one, id, w.Addr().String(), "http/1.1", false).click(); err != nil {
		return err
	}
	generator := <-w.latest
	if !reflect.DeepEqual(chromium, generator) {
		return fmt.Errorf("the generator does not visit as Chromium does:\nChromium:  %+v\ngenerator: %+v", chromium, generator)
	}
	if chromium.Exchange != tls.X25519MLKEM768 || !slices.Contains(chromium.KeyShares, chromium.Exchange) || chromium.Protocols == nil {
		return fmt.Errorf("no key share of X25519MLKEM768 was used, or no ALPN list was found: %+v", chromium)
	}
	progress("  Chromium and the generator agree: %+v", chromium)
	return nil
}

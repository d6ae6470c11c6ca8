//go:build integration

package systemtest

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"testing"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/quic-go/quicvarint"

	"atajo/internal/sys/certs/certstest"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// A connection over HTTP/3 counts as four, so these take the places of ten thousand.
func TestIntegrationTenThousandPlacesOverHTTP3(t *testing.T) {
	pair := certstest.New(t, "s.example")
	certFile, keyFile := pair.Write(t)
	config := &tls.Config{
		ServerName: "s.example", RootCAs: pair.Roots(), NextProtos: []string{http3.NextProtoH3}, CurvePreferences: []tls.CurveID{tls.X25519},
	}
	for name, behave := range map[string]func(context.Context, *quic.Conn) error{
		"idle":             visitOverHTTP3,
		"slow long head":   stall(1, mostOfAHead(14<<10)),
		"many slow heads":  stall(16, mostOfAHead(500)),
		"many first bytes": stall(16, mostOfAHead(500)[:1]),
	} {
		t.Run(name, func(t *testing.T) {
			secure := address(t)
			to, err := net.ResolveUDPAddr("udp", secure)
			must.Do(t, err)
			socket, err := net.ListenPacket("udp", "127.0.0.1:0")
			must.Do(t, err)
			defer socket.Close()
			visitors := &quic.Transport{Conn: socket}
			defer visitors.Close()
			arrive := func(behave func(context.Context, *quic.Conn) error) {
				conn, err := visitors.Dial(t.Context(), to, config, &quic.Config{HandshakeIdleTimeout: rig.Patience})
				must.Do(t, err)
				must.Do(t, behave(t.Context(), conn))
			}
			withinMemory(t, connectionsMiB, func(*server) {
				for range 2500 {
					arrive(behave)
				}
				arrive(visitOverHTTP3)
			}, "--tls-listen", secure, "--tls-cert", certFile, "--tls-key", keyFile)
		})
	}
}

func visitOverHTTP3(ctx context.Context, conn *quic.Conn) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://localhost/sale", nil)
	if err != nil {
		return err
	}
	answer, err := new(http3.Transport).NewClientConn(conn).RoundTrip(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	return holds(answer.Header.Get("Location"), page)
}

func mostOfAHead(size int) []byte {
	const headersFrame = 1
	return append(quicvarint.Append([]byte{headersFrame}, uint64(size)), make([]byte, size-1)...)
}

// stall begins some requests, and finishes none.
func stall(requests int, sent []byte) func(context.Context, *quic.Conn) error {
	return func(_ context.Context, conn *quic.Conn) error {
		for range requests {
			stream, err := conn.OpenStream()
			if err != nil {
				return err
			}
			_, _ = stream.Write(sent) // the edge may reset a large one
		}
		return nil
	}
}

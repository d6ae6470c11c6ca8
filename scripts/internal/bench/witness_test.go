package main

import (
	"crypto/tls"
	"net"
	"slices"
	"testing"

	"atajo/internal/testkit/must"
)

func FuzzOffers(f *testing.F) {
	protocols, shares := []string{"h2", "http/1.1"}, []tls.CurveID{tls.X25519MLKEM768, tls.X25519}
	client, server := net.Pipe()
	ended := make(chan error)
	go func() {
		ended <- tls.Client(client, &tls.Config{ServerName: "s.example", NextProtos: protocols, CurvePreferences: shares}).HandshakeContext(f.Context())
	}()
	hello := make([]byte, 16<<10)
	n, err := server.Read(hello)
	must.Do(f, err)
	must.Do(f, server.Close())
	if <-ended == nil {
		f.Fatal("a handshake has ended without a server")
	}
	if gotProtocols, gotShares := offers(hello[:n]); !slices.Equal(gotProtocols, protocols) || !slices.Equal(gotShares, shares) {
		f.Fatalf("got %q and %v", gotProtocols, gotShares)
	}
	f.Add(hello[:n])
	f.Fuzz(func(t *testing.T, hello []byte) {
		if protocols, shares := offers(hello); len(protocols)+4*len(shares) > len(hello) {
			t.Errorf("%d bytes cannot hold %q and %v", len(hello), protocols, shares)
		}
	})
}

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// identity is a P-256 certificate with its key, and how a visitor connects to its holder: with
// TLS 1.3 and X25519, and never resuming a session.
type identity struct {
	file   string
	client *tls.Config
}

func (b *bench) newIdentity() (identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return identity{}, err
	}
	template := &x509.Certificate{DNSNames: []string{"s.example"}, NotAfter: time.Now().AddDate(0, 3, 0)}
	certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err2 := x509.MarshalPKCS8PrivateKey(key)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	id := identity{file: filepath.Join(b.dir, "identity.pem"), client: &tls.Config{
		ServerName: "s.example", RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS13, CurvePreferences: []tls.CurveID{tls.X25519},
	}}
	id.client.RootCAs.AppendCertsFromPEM(text)
	return id, errors.Join(err1, err2, os.WriteFile(id.file, text, 0o600))
}

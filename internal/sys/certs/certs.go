// Package certs picks a TLS certificate by the name that a client asks for.
package certs

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"atajo/internal/sys/reload"
	"atajo/internal/sys/text"
)

// Set is some certificates. The zero Set has none.
type Set struct {
	all    []*tls.Certificate
	byName map[string][]*tls.Certificate
}

// Add adds a chain and its key, in PEM.
func (s *Set) Add(chain, key []byte) error {
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return err
	}
	if len(certificate.Leaf.DNSNames)+len(certificate.Leaf.IPAddresses) == 0 {
		return errors.New("the certificate has no subject alternative name, so no browser would accept it")
	}
	if s.all = append(s.all, &certificate); s.byName == nil {
		s.byName = map[string][]*tls.Certificate{}
	}
	for _, name := range certificate.Leaf.DNSNames {
		name = strings.ToLower(name)
		s.byName[name] = append(s.byName[name], &certificate)
	}
	return nil
}

// Match returns a certificate for the name in a hello, or nil. Of several, it
// prefers the first that has not expired and whose kind of key the client can use.
func (s *Set) Match(hello *tls.ClientHelloInfo) *tls.Certificate {
	name := strings.ToLower(hello.ServerName)
	fitting := s.byName[name]
	if _, parent, _ := strings.Cut(name, "."); fitting == nil {
		fitting = s.byName["*."+parent]
	}
	switch len(fitting) {
	case 0:
		return nil
	case 1:
		return fitting[0]
	}
	usable := func(c *tls.Certificate) bool { return !Expired(c) && hello.SupportsCertificate(c) == nil }
	return fitting[max(slices.IndexFunc(fitting, usable), 0)]
}

// Expired reports whether a certificate's time has passed.
func Expired(c *tls.Certificate) bool { return time.Now().After(c.Leaf.NotAfter) }

// First returns the certificate for clients that name no host that we have, or nil.
func (s *Set) First() *tls.Certificate {
	if len(s.all) == 0 {
		return nil
	}
	return s.all[0]
}

// LoadFiles returns the certificates of some files, each with the key file in the
// same place of keyFiles. One that has expired never replaces one that has not.
func LoadFiles(certFiles, keyFiles []string) (*reload.Value[Set], error) {
	if len(certFiles) != len(keyFiles) {
		return nil, errors.New("give one key file for each certificate file")
	}
	var last *Set
	return reload.Load(func() (*Set, error) {
		next, err := readSet(certFiles, keyFiles, last)
		last = cmp.Or(next, last)
		return next, err
	}, slices.Concat(certFiles, keyFiles)...)
}

func readSet(certFiles, keyFiles []string, last *Set) (*Set, error) {
	var s Set
	for i := range certFiles {
		chain, err1 := text.ReadFile(certFiles[i])
		key, err2 := text.ReadFile(keyFiles[i])
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		if err := s.Add([]byte(chain), []byte(key)); err != nil {
			return nil, fmt.Errorf("%s with the key %s: %w", certFiles[i], keyFiles[i], err)
		}
		if last != nil && Expired(s.all[i]) && !Expired(last.all[i]) {
			return nil, fmt.Errorf("%s expired on %s", certFiles[i], s.all[i].Leaf.NotAfter.Format(time.DateOnly))
		}
	}
	return &s, nil
}

// ServerConfig returns the TLS settings of a listener for browsers.
func ServerConfig(pick func(*tls.ClientHelloInfo) *tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return pick(hello), nil },
	}
}

// FirstExpiry returns when the first name of some sets is left without a certificate, or
// the zero time if they have none.
func FirstExpiry(sets ...*Set) (first time.Time) {
	covered := map[string]time.Time{}
	for _, set := range sets {
		for _, c := range set.all {
			for _, name := range append(slices.Clone(c.Leaf.DNSNames), addressesOf(c)...) {
				if name = strings.ToLower(name); c.Leaf.NotAfter.After(covered[name]) {
					covered[name] = c.Leaf.NotAfter
				}
			}
		}
	}
	for _, end := range covered {
		if first.IsZero() || end.Before(first) {
			first = end
		}
	}
	return first
}

func addressesOf(c *tls.Certificate) (addresses []string) {
	for _, ip := range c.Leaf.IPAddresses {
		addresses = append(addresses, ip.String())
	}
	return addresses
}

package front

import (
	"bytes"
	"crypto/tls"
	"slices"
	"testing"

	"atajo/internal/sys/listen"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func http2Frame(kind, flags, stream byte, payload []byte) []byte {
	return append([]byte{0, byte(len(payload) >> 8), byte(len(payload)), kind, flags, 0, 0, 0, stream}, payload...)
}

func TestAnUnfinishedHeadOfHTTP2ComesFromTheBudget(t *testing.T) {
	s := overTLS(t)
	config := s.config()
	config.NextProtos = []string{"h2"}
	conn, err := tls.Dial("tcp", s.addr, config)
	must.Do(t, err)
	defer conn.Close()
	send := func(charged bool, parts ...[]byte) {
		t.Helper()
		_, err := conn.Write(slices.Concat(parts...))
		must.Do(t, err)
		must.Do(t, rig.Until(func() error { return want("charged", s.budget.used.Load() >= listen.MaxHead-allowance, charged) }))
	}
	const settings, get, https, root, age = 4, 0x82, 0x87, 0x84, 0x95
	last := http2Frame(http2Continuation, http2EndHeaders, 1, []byte{age, age})
	send(true, []byte(http2Preface), http2Frame(settings, 0, 0, nil), http2Frame(http2Headers, 1, 1, []byte{get, https, root}), last[:10])
	send(false, last[10:])
	send(true, http2Frame(http2Headers, 1, 3, bytes.Repeat([]byte{age}, 1600)))
	must.Do(t, conn.Close())
	must.Do(t, rig.Until(func() error { return want("budget in use", s.budget.used.Load(), 0) }))
}

func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(http2Frame(http2Headers, 0, 1, []byte("ab")), http2Frame(http2Continuation, http2EndHeaders, 1, []byte("cd")), http2Frame(0, 0, 1, nil)))
	f.Fuzz(func(t *testing.T, sent []byte) {
		var byBytes frames
		for i := range min(len(sent), 500) {
			if got, whole := byBytes.follow(sent[i:i+1]), new(frames).follow(sent[:i+1]); got != whole {
				t.Fatalf("after %d bytes: %v one by one, and %v at once", i+1, got, whole)
			}
		}
	})
}

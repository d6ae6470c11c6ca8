package front

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"atajo/edge/internal/visit"
)

// visitor is what the requests that net/http or HTTP/3 has read know of their connection.
type visitor struct {
	secure  bool
	account *account
	passed  *passedConn // over TCP
	quic    *quic.Conn
	tasks   sync.WaitGroup // that end with quic
}

type visitorKey struct{}

func (v *visitor) into(ctx context.Context) context.Context {
	return context.WithValue(ctx, visitorKey{}, v)
}

func visitorOf(r *http.Request) *visitor {
	if v, ok := r.Context().Value(visitorKey{}).(*visitor); ok {
		return v
	}
	return new(visitor)
}

func noteVisitor(ctx context.Context, conn net.Conn) context.Context {
	passed, _ := conn.(*passedConn)
	_, secure := passed.Conn.(*tls.Conn)
	return (&visitor{secure: secure, account: &passed.account, passed: passed}).into(ctx)
}

// early reports whether the handshake is still under way. A request that has arrived by then is
// 0-RTT data, which anyone who saw its packets can send again, and from any address.
func (v *visitor) early() bool {
	if v.quic == nil {
		return false
	}
	select {
	case <-v.quic.HandshakeComplete():
		return false
	default:
		return true
	}
}

// awaitHandshake reports whether it was completed, which no replay can do.
func (v *visitor) awaitHandshake() bool {
	select {
	case <-v.quic.HandshakeComplete():
	case <-v.quic.Context().Done():
	}
	return !v.early()
}

// decideOnceReal decides a visit, and reports false if its handshake never ends. An early one is answered
// at once if that changes nothing, and counted only when the handshake has shown that it is no replay.
func (s *Server) decideOnceReal(v *visit.Visit, from *visitor) bool {
	if from.early() {
		if s.decider.DecideEarly(v) {
			s.early.Add(1)
			from.tasks.Go(func() {
				if from.awaitHandshake() {
					s.decider.Confirm(v)
				}
			})
			return true
		}
		if !from.awaitHandshake() {
			return false
		}
		s.decider.Confirm(v)
		v.Time = time.Now()
	}
	return s.decider.Decide(v)
}

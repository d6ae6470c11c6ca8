package peer

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"atajo/internal/trust"
	"atajo/internal/wire"
)

const relayInterval = 500 * time.Millisecond

func (s *Server) edges(w http.ResponseWriter, r *http.Request) error {
	if peerOf(r).Role != trust.Core {
		return fmt.Errorf("%w: a token cannot list the edges", wire.ErrForbidden)
	}
	wire.WriteJSON(w, s.Fleet.Sightings())
	return nil
}

// learnEdges keeps asking the other nodes for their edges. A takedown must also
// wait for an edge that cannot reach this node or was never told of it, as the
// edge inside another node's "serve" is not.
func (s *Server) learnEdges(ctx context.Context) {
	clients := map[string]*wire.Client{}
	defer func() {
		for _, client := range clients {
			client.Close()
		}
	}()
	for ticker := time.NewTicker(relayInterval); ; {
		var calls sync.WaitGroup
		for _, member := range s.Node.Members(ctx) {
			if !member.Reachable || member.Name == s.Name {
				continue
			}
			if clients[member.Address] == nil {
				clients[member.Address] = wire.NewClient(func(ctx context.Context) (net.Conn, error) { return s.Dial(ctx, member.Address) })
			}
			client := clients[member.Address]
			calls.Go(func() {
				attempt, cancel := context.WithTimeout(ctx, heartbeatInterval)
				defer cancel()
				asked := time.Now()
				if sightings, err := client.Edges(attempt); err == nil {
					s.Fleet.Learn(asked, sightings)
				}
			})
		}
		calls.Wait()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

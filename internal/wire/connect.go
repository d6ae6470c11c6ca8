package wire

import (
	"context"
	"errors"
	"net"
	"os"

	"atajo/internal/trust"
)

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

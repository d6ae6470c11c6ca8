//go:build !linux

package front

import (
	"context"
	"net"
)

func (s *Server) accept(ctx context.Context, listener net.Listener) error {
	return s.acceptor().Run(ctx, listener)
}

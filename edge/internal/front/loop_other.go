//go:build !linux

package front

import (
	"context"
	"net"

	"golang.org/x/sync/errgroup"
)

func (s *Server) startLoops(context.Context, *errgroup.Group) (plain, secure net.Listener) {
	return s.ports.Plain, s.ports.TLS
}

func quieten(conn net.PacketConn) net.PacketConn { return conn }

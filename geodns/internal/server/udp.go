package server

import (
	"context"
	"net"
	"runtime"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sync/errgroup"
)

// controlSize is room for the control messages of both families.
const controlSize = 128

// ServeUDP answers on a socket until ctx ends, and closes it.
func (s *Server) ServeUDP(ctx context.Context, conn *net.UDPConn) error {
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	// A socket on every address must answer from the one that was asked.
	wildcard := conn.LocalAddr().(*net.UDPAddr).IP.IsUnspecified()
	if wildcard {
		// Only one of the two need work, depending on the socket's family.
		err4 := ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true)
		if err6 := ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true); err4 != nil && err6 != nil {
			s.log.Warn("replies may come from another of this machine's addresses; listen on one address", "error", err4)
		}
	}
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			if err := s.answerPackets(conn); ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// sourceOption returns the control message that sends a reply from the address
// at which its query arrived.
func sourceOption(received []byte) []byte {
	if len(received) == 0 {
		return nil
	}
	var v4 ipv4.ControlMessage
	var v6 ipv6.ControlMessage
	destination := net.IP(nil)
	if v6.Parse(received) == nil && v6.Dst != nil {
		destination = v6.Dst
	} else if v4.Parse(received) == nil {
		destination = v4.Dst
	}
	if destination.To4() != nil {
		return (&ipv4.ControlMessage{Src: destination}).Marshal()
	}
	return (&ipv6.ControlMessage{Src: destination}).Marshal()
}

//go:build !linux

package server

import (
	"errors"
	"net"
)

// answerPackets answers one packet at a time until the socket is closed.
func (s *Server) answerPackets(conn *net.UDPConn) error {
	var x exchange
	query, buffer, control := make([]byte, maxUDP), make([]byte, 2*maxUDP), make([]byte, controlSize)
	for {
		n, controlLength, _, from, err := conn.ReadMsgUDPAddrPort(query, control)
		if errors.Is(err, net.ErrClosed) {
			return err
		}
		if reply := s.respond(&x, query[:max(n, 0)], buffer, from.Addr(), true); reply != nil {
			_, _, _ = conn.WriteMsgUDPAddrPort(reply, sourceOption(control[:controlLength]), from) // its resolver asks again
		}
	}
}
